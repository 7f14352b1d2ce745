"""Fetch the files of Debian packages, without installing them."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.base.files import replacing


def unpack_packages(packages: Sequence[str], folder: Path) -> None:
    """Each goes to `folder/PACKAGE`, unless it is there. Package lists of our own need no root and are never old."""
    if not (missing := [package for package in packages if not (folder / package).is_dir()]):
        return
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise PhonolidError(f"The Debian package {missing[0]} cannot be fetched, because this system has no apt.")
    work = folder / "apt"
    try:
        for name in ("lists/partial", "cache/archives/partial"):
            (work / name).mkdir(parents=True, exist_ok=True)
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={work / 'lists'}", "-o", f"Dir::Cache={work / 'cache'}"]
        subprocess.run([*apt, "update"], cwd=work, capture_output=True)
        if (
            download := subprocess.run([*apt, "download", *missing], cwd=work, capture_output=True, text=True)
        ).returncode:
            raise PhonolidError(f"apt could not fetch {', '.join(missing)}: {download.stderr.strip()}")
        for archive in work.glob("*.deb"):
            with replacing(folder / archive.name.partition("_")[0]) as scratch:
                subprocess.run(["dpkg-deb", "--extract", archive, scratch], check=True)
    finally:
        shutil.rmtree(work)
