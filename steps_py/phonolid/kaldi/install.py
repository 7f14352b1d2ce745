"""Find Kaldi: the user's build under KALDI_ROOT, or a pinned build that is installed from conda-forge."""

import asyncio
import functools
import hashlib
import os
import shutil
import sys
from pathlib import Path

import filelock
import platformdirs

from phonolid.base.errors import PhonolidError
from phonolid.base.files import remove

VERSION = "5.5.1172"
_FINISHED = f"phonolid-kaldi-{VERSION}"


def install_prefix() -> Path:
    """Inside the virtual environment if there is one to write in, and otherwise in the user's cache."""
    if sys.prefix != sys.base_prefix and (os.access(sys.prefix, os.W_OK) or Path(sys.prefix, "kaldi").is_dir()):
        return Path(sys.prefix, "kaldi")
    return platformdirs.user_cache_path("phonolid") / f"kaldi-{VERSION}"


def binary_folders() -> list[Path]:
    if root := os.environ.get("KALDI_ROOT"):
        patterns = ("src/*bin", "tools/openfst/bin", "bin")
        return [folder for pattern in patterns for folder in sorted(Path(root).absolute().glob(pattern))]
    return [install_prefix() / "bin"]


def find_program(name: str) -> str:
    if found := shutil.which(name, path=os.pathsep.join(map(str, binary_folders()))):
        return found
    if root := os.environ.get("KALDI_ROOT"):
        raise PhonolidError(f"KALDI_ROOT ({root}) has no program '{name}'. Build Kaldi there, or unset KALDI_ROOT.")
    raise PhonolidError(f"Kaldi's '{name}' is missing. Delete {install_prefix()} and run again to reinstall it.")


@functools.cache
def identity() -> str:
    """Changes when another Kaldi is used, so that its results are rebuilt."""
    if not os.environ.get("KALDI_ROOT"):
        return VERSION
    return hashlib.sha256(Path(find_program("gmm-est")).read_bytes()).hexdigest()[:16]


def ensure_installed() -> None:
    prefix = install_prefix()
    if os.environ.get("KALDI_ROOT") or (prefix / _FINISHED).exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{prefix}.lock"):
        if not (prefix / _FINISHED).exists():
            print(f"Installing Kaldi {VERSION} from conda-forge (about 300 MB) into {prefix}", file=sys.stderr)
            remove(prefix)  # what an interrupted installation left
            try:
                asyncio.run(_install(prefix))
            except Exception as error:  # py-rattler's errors share no base class
                raise PhonolidError(
                    f"Kaldi could not be installed: {error}\nCheck the network and run again, or set KALDI_ROOT."
                ) from error
            (prefix / _FINISHED).touch()


async def _install(prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], [f"kaldi =={VERSION} cpu*"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        ensure_installed()
    except PhonolidError as failure:
        sys.exit(str(failure))
