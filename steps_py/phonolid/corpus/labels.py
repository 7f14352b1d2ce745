"""Match language labels: dialects, written with dots, and other spellings."""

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


def respelt(name: str, valid: Collection[str]) -> str:
    """The valid name that differs only in case, if there is one."""
    name = name.strip()
    return name if name in valid else next((own for own in valid if own.casefold() == name.casefold()), name)
