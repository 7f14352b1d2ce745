"""A model: everything that turns audio into a language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from phonolid.base.machine import reuse_freed_memory
from phonolid.base.storage import storable
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.network import Network
from phonolid.decoder.speech import Speech
from phonolid.system.encoder import EncoderTokenizer
from phonolid.system.reference import Reference
from phonolid.system.system import Evidence, System
from phonolid.system.tokenizer import Tokenizer, Tokens


@storable("Model", "tokenizers system reference unknown_prior enrolment_margin")
@dataclass(frozen=True)
class Model:
    tokenizers: Mapping[str, Tokenizer | EncoderTokenizer]
    system: System
    reference: Reference | None
    unknown_prior: float
    enrolment_margin: float
    """What an enrolled language must win by, as a share of a typical language's own score."""

    @property
    def features(self) -> FeatureSettings:
        return next(iter(self.tokenizers.values())).recogniser.features

    def ready(self) -> "Model":
        """Fetch and check any pretrained encoder now, so that a fault shows once, before the work."""
        reuse_freed_memory()
        for tokenizer in self.tokenizers.values():
            if isinstance(tokenizer, EncoderTokenizer):
                _ = tokenizer.encoder.session
        return self

    def tokenize(self, pieces: Sequence[Speech]) -> Evidence:
        evidence: dict[str, Tokens] = {}
        for name, tokenizer in self.tokenizers.items():
            if isinstance(tokenizer, EncoderTokenizer) and name in self._earlier_with_same_network:
                evidence[name] = tokenizer.tokenize(pieces, evidence[self._earlier_with_same_network[name]].is_speech)
            else:
                evidence[name] = tokenizer.tokenize(pieces)
        return evidence

    @cached_property
    def _earlier_with_same_network(self) -> dict[str, str]:
        networks = [(name, own.recogniser.acoustics) for name, own in self.tokenizers.items()]
        return {
            name: earlier
            for n, (name, network) in enumerate(networks)
            for earlier, other in networks[:n]
            if isinstance(network, Network) and network.equals(other)
        }
