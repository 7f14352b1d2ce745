"""Check that every name in a configuration is defined, and that its parts combine."""

import graphlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from phonolid.base.errors import suggest
from phonolid.base.settings import Settings
from phonolid.base.yaml_file import Location
from phonolid.recipe.config.fields import Entry
from phonolid.recipe.config.schema import Config

Problems = Iterator[tuple[Location, str]]
_REFERENCES = {
    "data": (
        "of",
        "train",
        "development",
        "test",
        "held_out",
        "data",
        "backend_data",
        "background",
        "varieties",
        "non_speech",
    ),
    "recognisers": ("start", "transform_from", "parts", "teachers", "recogniser"),
    "tokenizers": ("tokenizers", "tokenizer"),
    "systems": ("fuse", "evaluate", "systems", "system"),
}


def broken_references(config: Config) -> Problems:
    references = list(_references(config, ()))
    for section in _REFERENCES:
        defined, needs = getattr(config, section), graphlib.TopologicalSorter[str]()
        for location, name in ((location, name) for location, under, name in references if under == section):
            if name not in defined:
                yield location, f"'{name}' is not under `{section}`. {suggest(name, defined)}"
            elif location[0] == section:
                needs.add(str(location[1]), name)
        try:
            needs.prepare()
        except graphlib.CycleError as error:
            yield (section, error.args[1][0]), f"it depends on itself ({' → '.join(error.args[1])}). Break the circle."


def _references(value: Any, location: Location) -> Iterator[tuple[Location, str, str]]:
    """Each use of a name: where, which section should define it, and the name."""
    if isinstance(value, str):
        key = location[-2] if isinstance(location[-1], int) else location[-1]
        is_free_text = location[0] == "labels" or "options" in location
        yield from (
            (location, section, value) for section, keys in _REFERENCES.items() if key in keys and not is_free_text
        )
    elif isinstance(value, Settings | Mapping | tuple):
        for key, item in enumerate(value) if isinstance(value, tuple) else dict(value).items():
            yield from _references(item, (*location, key))


def broken_rules(config: Config) -> Problems:
    if in_data := list(_broken_in(config, "data", config.data)):
        return iter(in_data)  # the other rules rely on the data sets
    return itertools.chain(
        *(
            _broken_in(config, section, getattr(config, section))
            for section in ("recognisers", "tokenizers", "systems")
        ),
        _broken_in(config, "experiments", dict(enumerate(config.experiments))),
        ((("export",), text) for text in (config.export.broken_rules(config) if config.export else ())),
    )


def _broken_in(config: Config, section: str, entries: Mapping[Any, Entry]) -> Problems:
    return (((section, key), text) for key, entry in entries.items() for text in entry.broken_rules(config))
