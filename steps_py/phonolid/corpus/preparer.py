"""The command line that every script in `local/` shares: `SCRIPT --output DIR [--corpus DIR] [--option NAME=VALUE]`."""

import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import pydantic

from phonolid.base.errors import PhonolidError, refuse, suggest
from phonolid.corpus.datadir import NAME_PATTERN, Utterance
from phonolid.corpus.datadir_writing import require_new, write_data_dir


def preparer(prepare: Callable[..., Mapping[str, Sequence[Utterance]]]) -> None:
    """Call `prepare`, check what it returns, and write one data directory for each name.

    `prepare` gets the folders `corpus` and `output` if it has such parameters, and options as its other ones.
    """

    @click.command(help=inspect.getmodule(prepare).__doc__)
    @click.option("--corpus", type=click.Path(exists=True, file_okay=False, path_type=Path), help="The raw corpus.")
    @click.option("--output", required=True, type=click.Path(path_type=Path), help="Where the data directories go.")
    @click.option("--option", "options", multiple=True, metavar="NAME=VALUE")
    def command(corpus: Path | None, output: Path, options: tuple[str, ...]) -> None:
        try:
            sets = _call(prepare, corpus, output, dict(option.partition("=")[::2] for option in options))
            _check(sets)
            for name in sets:
                require_new(output / name)
            for name, utterances in sets.items():
                write_data_dir(output / name, utterances)
        except PhonolidError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(f"{error.filename}: {error.strerror}. Fix that and run again.") from None

    command()


def note(text: str) -> None:
    """Tell the user what was left out or assumed."""
    click.echo(f"Note: {text}", err=True)


def _call(prepare: Callable[..., Any], corpus: Path | None, output: Path, options: dict[str, Any]) -> Any:
    parameters = inspect.signature(prepare).parameters
    valid = parameters.keys() - {"corpus", "output"}
    refuse([f"There is no option '{name}'. {suggest(name, valid)}" for name in options if name not in valid])
    if corpus is None and "corpus" in parameters and parameters["corpus"].default is inspect.Parameter.empty:
        raise PhonolidError("This configuration needs --corpus DIR, the folder of the raw corpus.")
    arguments = {"corpus": corpus and Path(os.path.abspath(corpus)), "output": output.absolute()}
    for name, value in options.items():
        try:
            arguments[name] = pydantic.TypeAdapter(parameters[name].annotation).validate_python(value)
        except pydantic.ValidationError as error:
            raise PhonolidError(f"The option {name}={value}: {error.errors()[0]['msg']}.") from None
    return prepare(**{name: value for name, value in arguments.items() if name in parameters})


def _check(sets: Mapping[str, Sequence[Utterance]]) -> None:
    problems = [f"'{name}' cannot name a data directory." for name in sets if not re.fullmatch(NAME_PATTERN, name)]
    if not any(sets.values()):
        problems.append("Found no utterances. Check that --corpus is the corpus's top folder.")
    for u in (u for utterances in sets.values() for u in utterances):
        if not (u.source.is_command or os.path.isfile(u.source.location)):
            problems.append(f"{u.origin}: there is no file '{u.source.location}'. Restore it, or remove the line.")
    refuse(problems)
