"""A model: everything that turns audio into a language."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from phonolid.base.machine import reuse_freed_memory
from phonolid.base.storage import storable
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.nnet.network import Network
from phonolid.decoder.speech import Speech
from phonolid.system.card import ModelCard
from phonolid.system.encoder import EncoderTokenizer
from phonolid.system.mismatch import MismatchModel
from phonolid.system.system import StatsByTokenizer, System
from phonolid.system.tokenizer import Tokenizer, TokenStats


@storable("Model", "tokenizers system reference unknown_prior enrolment_margin priors card")
@dataclass(frozen=True)
class Model:
    tokenizers: Mapping[str, Tokenizer | EncoderTokenizer]
    system: System
    mismatch: MismatchModel | None
    unknown_prior: float
    enrolment_margin: float
    """What an enrolled language must win by, as a share of the score that a typical language gives its speech."""
    priors: Mapping[str, float] | None = None
    """Each language's weight in the default prior, on a scale where 1 is typical. None for equal priors."""
    card: ModelCard = field(default_factory=ModelCard)
    """Empty in format 1."""

    @property
    def features(self) -> FeatureSettings:
        return next(iter(self.tokenizers.values())).recogniser.features

    def ready(self) -> Model:
        """Fetch and check any pretrained encoder now, so that a fault shows once, before the work."""
        reuse_freed_memory()
        for tokenizer in self.tokenizers.values():
            if isinstance(tokenizer, EncoderTokenizer):
                _ = tokenizer.encoder.modules
        return self

    def tokenize(self, chunks: Sequence[Speech]) -> StatsByTokenizer:
        stats: dict[str, TokenStats] = {}
        for name, tokenizer in self.tokenizers.items():
            if isinstance(tokenizer, EncoderTokenizer) and name in self._earlier_with_same_network:
                stats[name] = tokenizer.tokenize(chunks, stats[self._earlier_with_same_network[name]].is_speech)
            else:
                stats[name] = tokenizer.tokenize(chunks)
        return stats

    @cached_property
    def _earlier_with_same_network(self) -> dict[str, str]:
        networks = [(name, tokenizer.recogniser.acoustics) for name, tokenizer in self.tokenizers.items()]
        return {
            name: earlier
            for n, (name, network) in enumerate(networks)
            for earlier, other in networks[:n]
            if isinstance(network, Network) and network.equals(other)
        }
