"""What the sections of a configuration are written with."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from phonolid.base.settings import Settings
from phonolid.corpus.datadir import NAME_PATTERN

if TYPE_CHECKING:
    from phonolid.recipe.config.schema import Config

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Entry(Settings):
    """One item of a section, such as a recogniser or an experiment."""

    def broken_rules(self, config: Config) -> Iterator[str]:
        """Why it does not combine with the rest. docs/configuration.md has the same rules as a table."""
        yield from ()


def kind_shorthand(default: str | None = None) -> BeforeValidator:
    """Lets `ngram` stand for `{kind: ngram}`, and supplies the kind where it is left out."""

    def expand(value: Any) -> Any:
        if isinstance(value, dict) and default:
            return {"kind": default, **value}
        return {"kind": value} if isinstance(value, str) else value

    return BeforeValidator(expand)
