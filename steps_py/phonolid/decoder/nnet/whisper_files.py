"""Find and read a Whisper model, as Hugging Face saves it."""

import importlib.util
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from phonolid.base.errors import PhonolidError

_LIBRARIES = ("safetensors", "huggingface_hub", "ml_dtypes")
_INSTALL = (
    "pip install 'phonolid[neural]'  (from the project's folder or git URL; in a checkout: utils/setup.sh neural)"
)


def find_whisper(name: str, language_head: bool) -> Path:
    """The model's folder. A name on Hugging Face is downloaded once."""
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise PhonolidError(f"This model needs the neural extra. Install it with: {_INSTALL}")
    files = ["config.json", *["generation_config.json"] * language_head, "model.safetensors"]
    if os.path.isdir(name):
        if missing := [file for file in files if not Path(name, file).is_file()]:
            raise PhonolidError(f"{name} has no {missing[0]}. Give a Whisper model's folder, as Hugging Face saves it.")
        return Path(name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [
            cached if isinstance(cached := try_to_load_from_cache(name, file), str) else hf_hub_download(name, file)
            for file in files
        ]
    except Exception as error:  # the hub's errors share no base class
        raise PhonolidError(
            f"The encoder '{name}' is not a folder, and could not be downloaded: {error}\n"
            "Check the name and the network."
        ) from None
    return Path(paths[-1]).parent


class WhisperFiles:
    """Tensors are read one at a time, since all of them take a gigabyte."""

    def __init__(self, folder: Path) -> None:
        import ml_dtypes  # noqa: F401  (it gives NumPy the type bfloat16)

        self.folder = folder
        with self._open() as file:
            self._keys = {key.removeprefix("model."): key for key in sorted(file.keys())}
        self.names = list(self._keys)

    def json(self, name: str) -> dict[str, Any]:
        with self._open():
            return json.loads((self.folder / name).read_bytes())

    def __getitem__(self, name: str) -> np.ndarray:
        with self._open() as file:
            return file.get_tensor(self._keys[name]).astype(np.float32, copy=False)

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def rows(self, name: str, first: int, last: int) -> np.ndarray:
        with self._open() as file:
            return file.get_slice(self._keys[name])[first : last + 1].astype(np.float32)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from safetensors import SafetensorError, safe_open

        try:
            with safe_open(self.folder / "model.safetensors", "numpy") as file:
                yield file
        except (SafetensorError, ValueError, KeyError) as error:
            raise PhonolidError(
                f"The encoder in {self.folder} cannot be read ({error}). Delete it and download it again."
            ) from None
