"""Read YAML as people mean it, remembering the line of each value.

Every value stays text until its setting's type is known, so `no` can be Norwegian and `4:00:00` a time limit.
"""

from pathlib import Path
from typing import Any

import yaml

from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import canonical, read_lines

Location = tuple[str | int, ...]
LARGEST_FILE, DEEPEST_NESTING, MOST_VALUES = 1_000_000, 30, 100_000
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


def read_yaml(path: Path) -> tuple[dict[str, Any], dict[Location, str]]:
    """The top-level mapping, and 'file:line' for the location of everything in it."""
    if path.is_file() and path.stat().st_size > LARGEST_FILE:
        raise PhonolidError(f"{path} is over {LARGEST_FILE:,} bytes. Is it a configuration?")
    text = "\n".join(line.rstrip().replace("\xa0", " ") for _, line in read_lines(path))
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST_NESTING:
                raise PhonolidError(f"{path} is nested over {DEEPEST_NESTING} levels deep. Flatten it.")
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        hint = "Indent with spaces, not tabs." if "\\t" in str(problem) else "Check the indentation, colons and quotes."
        raise PhonolidError(
            f"{path}:{mark.line + 1 if mark else 1}: this is not valid YAML: {problem}. {hint}"
        ) from None
    if not isinstance(root, yaml.MappingNode):
        raise PhonolidError(f"{path}:1: a configuration is made of 'key: value' lines.")
    walker = _Walker(path)
    value = walker.value(root, ())
    refuse(walker.problems)
    return value, walker.lines


class _Walker:
    def __init__(self, path: Path) -> None:
        self.path, self.values = path, 0
        self.lines: dict[Location, str] = {}
        self.problems: list[str] = []

    def value(self, node: yaml.Node, location: Location, depth: int = 0) -> Any:
        self.values += 1
        if self.values > MOST_VALUES or depth > DEEPEST_NESTING:
            raise PhonolidError(
                f"{self.path} expands past {MOST_VALUES:,} values, or refers to itself. Check its aliases."
            )
        self.lines.setdefault(location, self._line(node))
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*location, n), depth + 1) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location, depth)
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, location: Location, depth: int) -> dict[str, Any]:
        given: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            sources = item.value if isinstance(item, yaml.SequenceNode) else [item]
            if key.tag == _MERGE and all(isinstance(source, yaml.MappingNode) for source in sources):
                for source in sources:
                    merged = self.value(source, location, depth + 1) | merged
            elif not isinstance(key, yaml.ScalarNode):
                self.problems.append(f"{self._line(key)}: a key must be a plain name.")
            elif (name := canonical(key.value)) in given:
                self.problems.append(
                    f"{self._line(key)}: '{name}' is already set at {self.lines[*location, name]}. Keep one."
                )
            else:
                self.lines[*location, name] = self._line(key)
                given[name] = self.value(item, (*location, name), depth + 1)
        return merged | given

    def _line(self, node: yaml.Node) -> str:
        return f"{self.path}:{node.start_mark.line + 1}"
