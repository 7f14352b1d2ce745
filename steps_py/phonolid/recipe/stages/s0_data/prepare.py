"""Run the configuration's preparer. It never overwrites what it did not make."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from phonolid.base.errors import PhonolidError, listed
from phonolid.base.files import read_json, remove, write_json
from phonolid.recipe.config.data import Preparation
from phonolid.recipe.engine.code import changed_modules, code_of_script
from phonolid.recipe.engine.step import digest
from phonolid.recipe.stages.s0_data.selection import file_state

_MARKER = ".phonolid.json"


class Preparer:
    def __init__(self, settings: Preparation, corpus: Path | None) -> None:
        self.settings = settings
        self._marker = settings.output / _MARKER
        self._record = read_json(self._marker) if self._marker.exists() else {}
        self._given = corpus is not None
        remembered = self._record.get("corpus")
        self._corpus = corpus or (Path(remembered) if remembered else None)

    def why_stale(self, ignore_code: bool = False, force: bool = False) -> str | None:
        output = self.settings.output
        if not self._record:
            is_users = output.exists() and any(output.iterdir())
            return None if is_users and not self._given else "not prepared yet"
        if "files" not in self._record:
            return "interrupted"
        if self._corpus and not self._corpus.is_dir():
            return None  # the raw corpus may have been put away; missing audio is reported by name
        if changed := [name for name, value in self._inputs().items() if self._record.get(name) != value]:
            return f"{', '.join(changed)} changed"
        if not ignore_code and (modules := changed_modules(self._record.get("code", {}), self._code())):
            return f"the code changed ({listed(modules, 3)})"
        if force:
            return "as --force asks"
        return None if all((output / name).exists() for name in self._record["files"]) else "a file is missing"

    def run(self) -> None:
        output, inputs = self.settings.output, {**self._inputs(), "code": self._code()}
        self._refuse_to_overwrite()
        previous = output.with_name(f".{output.name}.previous")
        remove(previous)
        if output.exists():
            output.rename(previous)
        try:
            write_json(self._marker, {"corpus": inputs["corpus"]})
            options = [f"--option={name}={value}" for name, value in self.settings.options.items()]
            corpus = [f"--corpus={self._corpus}"] if self._corpus else []
            script = str(self.settings.script.absolute())
            if subprocess.run([sys.executable, "-P", script, f"--output={output}", *corpus, *options]).returncode:
                raise PhonolidError(f"The preparer {self.settings.script} failed, as it says above.")
            write_json(self._marker, {**inputs, "files": _contents(output)})
        except BaseException:
            remove(output)
            if previous.exists():
                previous.rename(output)
            raise
        remove(previous)

    def _inputs(self) -> dict[str, object]:
        if not self.settings.script.is_file():
            raise PhonolidError(f"The preparer {self.settings.script} does not exist. Correct `prepare.script`.")
        output = self.settings.output.resolve()
        listing = [
            (path, file_state(path))
            for folder, _, names in (sorted(os.walk(self._corpus)) if self._corpus else ())
            if not Path(folder).resolve().is_relative_to(output)
            and not Path(folder).resolve().is_relative_to(Path("exp").resolve())
            for name in sorted(names)
            if os.path.exists(path := os.path.join(folder, name))
        ]
        return {
            "script": self.settings.script.name,
            "options": self.settings.options,
            "output": str(output),
            "corpus": self._corpus and str(self._corpus),
            "corpus files": digest(listing),
        }

    def _code(self) -> dict[str, str]:
        try:
            return code_of_script(self.settings.script)
        except SyntaxError as error:
            raise PhonolidError(f"{error.filename}:{error.lineno}: {error.msg}. Correct the preparer.") from None

    def _refuse_to_overwrite(self) -> None:
        output = self.settings.output
        if self._record and "files" not in self._record:
            return
        made = self._record.get("files", {})
        if theirs := [name for name, content in _contents(output).items() if made.get(name) != content]:
            raise PhonolidError(
                f"Stage 0 has to write {output}, but it did not make {output / theirs[0]}, or that was edited since. "
                "Nothing was changed. Move the folder away, or name another as `prepare.output`."
            )


def _contents(folder: Path) -> dict[str, str]:
    files = (
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not path.name.startswith((_MARKER, f".{_MARKER}"))
    )
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in files}
