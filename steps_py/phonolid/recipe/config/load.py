"""Load a configuration and those that it builds on. Every problem is reported at once, with its file and line."""

import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from phonolid.base.errors import PhonolidError, ProblemsError, refuse, suggest
from phonolid.base.settings import Settings
from phonolid.base.yaml_file import Location, read_yaml
from phonolid.recipe.config.rules import broken_references, broken_rules
from phonolid.recipe.config.schema import Config

_MERGED_BY_NAME = ("data", "labels", "features", "recognisers", "tokenizers", "systems", "jobs")
_NOT_INHERITED = ("note", "evaluate", "experiments", "export")


class Experiment(NamedTuple):
    name: str
    config: Config
    bases: list[Path]
    """The experiments whose finished steps it may read, nearest first."""
    new_recognisers: list[str]
    """Those that its file defines, and does not inherit."""

    @property
    def folder(self) -> Path:
        return Path("exp", self.name)


def load_experiment(path: Path) -> Experiment:
    child, lines = _read(path)
    values, seen = dict(child), [path.absolute()]
    parent = child
    while isinstance(base := parent.get("base"), str):
        base_path = seen[-1].parent / (base if base.endswith((".yaml", ".yml")) else f"{base}.yaml")
        base_path = base_path if base_path.exists() else Path("conf", base_path.name).absolute()
        if base_path in seen or not base_path.is_file():
            others = [file.stem for file in base_path.parent.glob("*.yaml") if file not in seen]
            raise PhonolidError(f"{lines['base',]}: '{base}' is not another configuration. {suggest(base, others)}")
        seen.append(base_path)
        parent, parent_lines = _read(base_path)
        values, lines = _inherit(values, parent), parent_lines | lines
    systems = child.get("systems", values.get("systems"))
    values.setdefault(
        "evaluate", list(systems) if isinstance(systems, dict) and systems else ["reported under `systems`"]
    )

    def placed(location: Location, message: str) -> str:
        known = _within(values, location)
        line = next(lines[known[:n]] for n in range(len(known), -1, -1) if known[:n] in lines)
        return f"{line}: {'.'.join(map(str, known))}{': ' if known else ''}{message}"

    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise ProblemsError(
            [placed(details["loc"], _explain(details)) for details in _innermost(error.errors())]
        ) from None
    refuse([placed(*problem) for problem in broken_references(config)])
    refuse([placed(*problem) for problem in broken_rules(config)])
    bases = [Path("exp", base.stem) for base in seen[1:]]
    return Experiment(path.stem, config, bases, list(child.get("recognisers", ())))


def _read(path: Path) -> tuple[dict[str, Any], dict[Location, str]]:
    """A section that is left empty counts as left out."""
    values, lines = read_yaml(path)
    return {key: value for key, value in values.items() if value is not None or key == "prepare"}, lines


def _inherit(child: dict[str, Any], parent: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in parent.items() if key not in _NOT_INHERITED} | child
    for key in _MERGED_BY_NAME:
        if isinstance(child.get(key), dict) and isinstance(parent.get(key), dict):
            merged[key] = parent[key] | child[key]
    return merged


def _within(value: Any, location: Location) -> Location:
    """The parts of `location` that the file spells out. Validation adds the names of kinds and shorthands."""
    known = []
    for part in location:
        children = dict(enumerate(value)) if isinstance(value, list) else value
        if isinstance(children, dict) and part in children:
            known.append(part)
            value = children[part]
    return tuple(known)


def _innermost(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """A list whose only item is wrong is also reported as too short, which says nothing more."""
    parents = {error["loc"][:n] for error in errors for n in range(len(error["loc"]))}
    return [error for error in errors if error["loc"] not in parents]


def _explain(error: ErrorDetails) -> str:
    context, last = error.get("ctx", {}), str(error["loc"][-1])
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest(last, _keys_at(Config, error['loc'][:-1]))}"
        case "missing":
            return f"'{last}' is missing. Add it."
        case "literal_error" | "union_tag_invalid":
            given = str(context.get("tag", error["input"]))
            valid = str(context.get("expected") or context["expected_tags"]).split("'")[1::2]
            return f"'{given}' is not a choice. {suggest(given, valid)}"
        case "string_pattern_mismatch":
            form = {"memory": "4G or 500M", "time": "4:00:00 or 2-00"}.get(last, "a name of letters, digits, _ . and -")
            return f"'{error['input']}' is not valid here. Write {form}."
    given = f" (it is '{error['input']}')" if isinstance(error["input"], str) else ""
    return f"{error['msg'].removeprefix('Value error, ')}{given}."


def _keys_at(annotation: Any, location: Location) -> Iterator[str]:
    """The valid keys of the settings that `location` leads to."""
    if not (isinstance(annotation, type) and issubclass(annotation, Settings)):
        rest = location[1:] if typing.get_origin(annotation) in (dict, tuple) else location
        for inner in typing.get_args(annotation):
            yield from _keys_at(inner, rest)
    elif not location:
        yield from annotation.model_fields
    elif "kind" in annotation.model_fields and location[0] in typing.get_args(
        annotation.model_fields["kind"].annotation
    ):
        yield from _keys_at(annotation, location[1:])
    elif location[0] in annotation.model_fields:
        yield from _keys_at(annotation.model_fields[str(location[0])].annotation, location[1:])
