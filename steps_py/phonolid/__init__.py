"""Spoken language identification from phone sequences.

>>> import phonolid
>>> phonolid.load().identify("call.wav").language  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phonolid.api import enroll, load, train
    from phonolid.base.errors import PhonolidError
    from phonolid.system.identifier import Identifier
    from phonolid.system.result import Result
    from phonolid.system.stream import Stream
    from phonolid.system.teaching import Teaching

__all__ = ["Identifier", "PhonolidError", "Result", "Stream", "Teaching", "enroll", "load", "train"]
_MODULES = {
    "Identifier": "system.identifier",
    "PhonolidError": "base.errors",
    "Result": "system.result",
    "Stream": "system.stream",
    "Teaching": "system.teaching",
}


def __getattr__(name: str) -> Any:
    """Names are imported on first use, so that the command's help needs neither NumPy nor Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'phonolid' has no attribute '{name}'")
    return getattr(importlib.import_module(f"phonolid.{_MODULES.get(name, 'api')}"), name)
