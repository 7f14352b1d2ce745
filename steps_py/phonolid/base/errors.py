"""Errors that the user can mend. Each message names the cause and the remedy."""

import difflib
from collections.abc import Iterable, Sequence

MOST_LISTED = 100


class PhonolidError(Exception):
    """Shown to the user as it is, without a traceback."""


class AudioError(PhonolidError):
    """One recording cannot be read. Others may still be."""


class ProblemsError(PhonolidError):
    """Every problem of one input, at once."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = list(problems)
        shown = self.problems[:MOST_LISTED]
        if len(problems) > MOST_LISTED:
            shown.append(f"... and {len(problems) - MOST_LISTED} more")
        super().__init__(shown[0] if len(shown) == 1 else "\n  ".join([f"{len(problems)} problems:", *shown]))


def refuse(problems: Sequence[str]) -> None:
    if problems:
        raise ProblemsError(problems)


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid choice, and all of them when they are few."""
    names = sorted(valid)
    if not names:
        return "None is defined."
    by_folded = {name.casefold(): name for name in names}
    nearest = difflib.get_close_matches(wrong.casefold(), by_folded, n=1, cutoff=0.4)
    guess = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    return guess + f"Valid: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."


def listed(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(sorted(names)[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
