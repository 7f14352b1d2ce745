"""`recognisers` of the kind `network`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from phonolid.decoder.nnet.training import NetworkShape
from phonolid.decoder.nnet.whisper import EncoderSettings
from phonolid.recipe.config.fields import Entry, Names

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config


class NetworkSettings(NetworkShape, Entry):
    kind: Literal["network"]
    teachers: Names = Field(min_length=1)
    data: Names = ()
    """Speech besides the teachers' own, which needs no transcripts."""
    non_speech: Names = ()
    distil: EncoderSettings | None = None
    augment: int = Field(1, ge=0, le=100)

    def broken_rules(self, config: Config) -> Iterator[str]:
        first, *rest = (config.recognisers[name].kind for name in self.teachers)
        if first != "monophone" or not {"monophone", "triphone"}.issuperset(rest):
            yield "the first of `teachers` must be a monophone recogniser, and the others monophone or triphone."
        if any(subset.augment for subset in config.subsets(self.data + self.non_speech)):
            yield "it perturbs its data itself, so that data cannot use `augment`."
