"""Fold dialects, which are written with dots, into the classes that a configuration or a key asks for."""

from collections.abc import Collection, Mapping


def fold_label(label: str, label_map: Mapping[str, str], known: Collection[str] = ()) -> str:
    """The longest dotted prefix that is mapped or `known` decides. Failing that, the part before the first dot."""
    parts = label.split(".")
    for length in range(len(parts), 0, -1):
        prefix = ".".join(parts[:length])
        if prefix in label_map:
            return label_map[prefix]
        if prefix in known:
            return prefix
    return parts[0]
