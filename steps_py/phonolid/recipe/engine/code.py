"""Digest the code that computes something, by following names through the source.

A function or constant counts if reached code names it. A method counts if its class is reached and reached code uses an
attribute of that name. So this errs towards too much, and leaves out only other packages and computed names.
"""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from phonolid.base.storage import storable
from phonolid.recipe.engine.definitions import Module

_PACKAGE = Path(__file__).parents[2]
_PREFIX = f"{_PACKAGE.name}."
_BOOKKEEPING = "phonolid.recipe.engine.step."
_ENGINE_HOOKS = {"run", "gather", "cost", "summary", "can_read_more"}
"""Methods of a step that only the engine calls. Were they followed, each step would depend on all before it."""


class Code(NamedTuple):
    digests: dict[str, str]
    """By module."""
    classes: frozenset[str]
    """Those whose objects a later step can get from it: itself, what it was given, and what it may store."""


@functools.cache
def code_of_step(step: type, classes: frozenset[str]) -> Code:
    """`classes` are those of its settings and of whatever its inputs may hold."""
    search = _Search(None)
    search.follow([*classes, qualified_name(step)], ["shards"])
    for base in step.__mro__:
        for hook in {"run", "gather"} & vars(base).keys():
            if not qualified_name(base).startswith(_BOOKKEEPING) and (module := _find_module(base.__module__, None)):
                search.add(module, base.__name__, hook)
    return Code(search.digests(), classes | {qualified_name(step)} | search.storable_classes())


def code_of_script(script: Path) -> dict[str, str]:
    search, module = _Search(script.parent), Module(script.stem.replace(".", "_"), script)
    for name in module.statements:
        search.add(module, name)
        for method in module.read(name).methods:
            search.add(module, name, method)
    return search.digests()


def changed_modules(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return [name for name in sorted(old.keys() | new.keys()) if old.get(name) != new.get(name)]


def qualified_name(cls: type | Callable) -> str:
    return f"{cls.__module__}.{cls.__name__}"


class _Search:
    def __init__(self, script_folder: Path | None) -> None:
        self._script_folder = script_folder
        self._reached: set[tuple[Module, str, str]] = set()
        self._names: set[str] = set()
        self._attributes: set[str] = set()
        self._waiting_methods: dict[str, list[tuple[Module, str]]] = defaultdict(list)
        self._queue: list[tuple[Module, str, str]] = []

    def add(self, module: Module, name: str, method: str = "") -> None:
        if (key := (module, name, method)) not in self._reached:
            self._reached.add(key)
            self._queue.append(key)

    def follow(self, names: Iterable[str], attributes: Iterable[str] = ()) -> None:
        for dotted in set(names) - self._names:
            self._names.add(dotted)
            if not dotted.startswith(_BOOKKEEPING) and (found := _locate(dotted, self._script_folder)):
                self.add(*found)
        for attribute in set(attributes) - self._attributes:
            self._attributes.add(attribute)
            for module, name in self._waiting_methods.pop(attribute, ()):
                self.add(module, name, attribute)

    def digests(self) -> dict[str, str]:
        while self._queue:
            module, name, method = self._queue.pop()
            definition = module.read(name, method)
            self.add(module, "")
            self.follow(definition.names, definition.attributes)
            for other in definition.methods.keys() - (_ENGINE_HOOKS if ".recipe." in module.name else set()):
                if other in self._attributes:
                    self.add(module, name, other)
                else:
                    self._waiting_methods[other].append((module, name))
        by_module = defaultdict(list)
        for module, name, method in self._reached:
            by_module[module.name.removeprefix(_PREFIX)].append(module.read(name, method).digest)
        return {
            name: hashlib.sha256("".join(sorted(by_module[name])).encode()).hexdigest()[:12]
            for name in sorted(by_module)
        }

    def storable_classes(self) -> set[str]:
        definitions = ((module, name) for module, name, method in self._reached if name and not method)
        return {f"{m.name}.{name}" for m, name in definitions if qualified_name(storable) in m.read(name).names}


@functools.cache
def _locate(dotted: str, script_folder: Path | None) -> tuple[Module, str] | None:
    """The definition that a full name starts with, if it is in this package or beside the script."""
    parts = dotted.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if module := _find_module(".".join(parts[:length]), script_folder):
            name, *rest = parts[length:]
            if name in module.statements:
                return module, name
            source = ".".join([module.imports.get(name, ""), *rest])
            return _locate(source, script_folder) if name in module.imports and source != dotted else None
    return None


@functools.cache
def _find_module(name: str, script_folder: Path | None) -> Module | None:
    """Each file is read once, so an edit during a run shows in the next."""
    if not (root := _PACKAGE.parent if f"{name}.".startswith(_PREFIX) else script_folder):
        return None
    stem = root.joinpath(*name.split("."))
    return next((Module(name, path) for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file()), None)
