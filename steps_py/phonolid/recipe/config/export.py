"""`export`: the system that becomes `model.zip`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, model_validator

from phonolid.recipe.config.fields import Entry, Names

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config


class ExportSettings(Entry):
    system: str
    unknown_prior: float = Field(0.3, gt=0, lt=1)
    enrolment_margin: float = Field(0, ge=0, lt=1)
    priors: Literal["equal", "speakers"] = "equal"
    """With `speakers`, `identify` leans mildly towards the languages that many people speak."""
    credits: Names = ()
    """Lines for `phonolid info` to show."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"system": value} if isinstance(value, str) else value

    def broken_rules(self, config: Config) -> Iterator[str]:
        for name in config.system(self.system).needs_kaldi:
            yield f"a bundle works without Kaldi, so the tokenizer '{name}' needs `decoder: fused`."
