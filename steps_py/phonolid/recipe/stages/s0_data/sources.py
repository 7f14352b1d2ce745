"""Read and check what the user supplies, before any work, and sum it up in digests."""

import hashlib
from collections import defaultdict
from pathlib import Path

from phonolid.base.errors import PhonolidError, ProblemsError, refuse
from phonolid.corpus.datadir import Utterance, inspect_data_dir
from phonolid.recipe.stages.s0_data.selection import Digests, Selection

_UNREAD = Digests("unread", "unread", "unread")


class Sources:
    """Problems are gathered, so that all of them can be reported at once by `check`."""

    def __init__(self, unprepared: Path | None = None) -> None:
        """`unprepared` is a folder that a dry run has not filled."""
        self.unprepared = unprepared
        self._problems: dict[str, None] = {}
        self._directories: dict[Path, list[Utterance]] = {}
        self._digests: dict[Selection, Digests] = {}
        self._needs: dict[Path, set[str]] = defaultdict(set)

    def digests(self, selection: Selection, *needs: str) -> Digests:
        folder = selection.folder
        if self._is_unprepared(folder):
            return _UNREAD
        self._needs[folder].update(needs)
        if selection not in self._digests:
            problems: list[str] = []
            self._digests[selection] = _UNREAD
            try:
                if folder not in self._directories:
                    self._directories[folder] = inspect_data_dir(folder, (), problems)
                self._digests[selection] = Digests.of(selection.choose(self._directories[folder]))
            except PhonolidError as error:
                self.note(error)
            self._problems |= dict.fromkeys(problems)
        return self._digests[selection]

    def lacks(self, folder: Path) -> bool:
        return not folder.exists() and not self._is_unprepared(folder)

    def _is_unprepared(self, folder: Path) -> bool:
        return self.unprepared is not None and folder.absolute().is_relative_to(self.unprepared.absolute())

    def file_digest(self, required: tuple[Path, ...] = (), optional: list[Path] | None = None) -> str:
        self._problems |= {f"{path} does not exist. Correct the path.": None for path in required if not path.is_file()}
        files = [path for path in [*required, *(optional or ())] if path.is_file()]
        return hashlib.sha256(b"".join(hashlib.sha256(path.read_bytes()).digest() for path in files)).hexdigest()[:20]

    def note(self, error: PhonolidError) -> None:
        self._problems |= dict.fromkeys(error.problems if isinstance(error, ProblemsError) else [str(error)])

    def check(self) -> None:
        missing = [folder / table for folder in self._directories for table in sorted(self._needs[folder])]
        refuse([*self._problems, *(f"{path} is missing. Add it." for path in missing if not path.is_file())])
