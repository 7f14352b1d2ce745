"""A model bundle: one zip file of JSON and NumPy arrays, with a format version."""

import json
import zipfile
import zlib
from pathlib import Path

from phonolid.base import storage
from phonolid.base.defaults import DEFAULT_MODEL as DEFAULT_MODEL
from phonolid.base.errors import PhonolidError, suggest
from phonolid.base.files import PathLike
from phonolid.models.parts import Backend, Scorer, find_parts
from phonolid.system.model import Model

FORMAT = 2
"""Format 2 only adds fields, which have defaults, so format 1 opens as it is."""
LARGEST_BUNDLE = 8 << 30
SHIPPED = Path(__file__).parents[1] / "shipped"
_UNPACKING = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError
_DAMAGE = *_UNPACKING, LookupError, TypeError, ValueError


def save_bundle(path: Path, model: Model) -> None:
    storage.save(path, {"format": FORMAT, "model": model}, compress=True)


def find_bundle(name: PathLike) -> Path:
    """The name of a shipped model, a bundle, or the folder of an experiment that exported one."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.zip")}
    path = shipped.get(name, Path(name)) if isinstance(name, str) else Path(name)
    path = path / "model.zip" if path.is_dir() else path
    if not path.is_file():
        raise PhonolidError(
            f"There is no model '{name}'. Give a bundle's path, or a shipped model. {suggest(str(name), shipped)}"
        )
    return path


def load_bundle(name: PathLike) -> Model:
    return read_bundle(name)[0]


def read_bundle(name: PathLike) -> tuple[Model, int]:
    """The model, and the format that it was stored in."""
    path = find_bundle(name)
    for base in (Scorer, Backend):
        find_parts(base)  # a bundle may hold any of them
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_BUNDLE:
                raise PhonolidError(
                    f"{path} unpacks to over {LARGEST_BUNDLE >> 30} GB, which no model needs. Export it again."
                )
            index = json.loads(archive.read(storage.INDEX))["fields"]
            if index["format"] > FORMAT:
                raise PhonolidError(
                    f"{path} has format {index['format']}, and this phonolid reads up to {FORMAT}. Upgrade phonolid."
                )
            model = storage.rebuild(index["model"], archive)
            if not isinstance(model, Model):
                raise TypeError("it holds no model")
    except _DAMAGE as error:
        raise PhonolidError(
            f"{path} is damaged, or is not a phonolid bundle ({error}). Copy or export it again."
        ) from None
    return model, index["format"]
