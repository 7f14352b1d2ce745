"""Spoken language identification from phone sequences.

>>> import phonolid
>>> phonolid.load().identify("call.wav").language  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phonolid.adapt.training import TrainReport
    from phonolid.api import enroll, load, train
    from phonolid.base.errors import PhonolidError
    from phonolid.identify.identifier import Identifier
    from phonolid.identify.result import Result
    from phonolid.identify.stream import Stream

__all__ = ["Identifier", "PhonolidError", "Result", "Stream", "TrainReport", "enroll", "load", "train"]
_MODULES = {
    "Identifier": "identify.identifier",
    "PhonolidError": "base.errors",
    "Result": "identify.result",
    "Stream": "identify.stream",
    "TrainReport": "adapt.training",
}


def __getattr__(name: str) -> Any:
    """Names are imported on first use, so that the command's help needs neither NumPy nor Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'phonolid' has no attribute '{name}'")
    return getattr(importlib.import_module(f"phonolid.{_MODULES.get(name, 'api')}"), name)
