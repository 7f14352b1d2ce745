"""Spoken language identification from phone sequences.

>>> import phonolid
>>> phonolid.load().identify("call.wav").language  # doctest: +SKIP
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phonolid.adapt.report import TrainReport as TrainReport
    from phonolid.api import audit as audit
    from phonolid.api import enroll as enroll
    from phonolid.api import info as info
    from phonolid.api import load as load
    from phonolid.api import train as train
    from phonolid.assess.audit import Audit as Audit
    from phonolid.assess.evaluate import evaluate as evaluate
    from phonolid.assess.figures import Evaluation as Evaluation
    from phonolid.assess.info import ModelInfo as ModelInfo
    from phonolid.base.errors import PhonolidError as PhonolidError
    from phonolid.identify.identifier import Identifier as Identifier
    from phonolid.identify.inputs import read_list as read_list
    from phonolid.identify.phones import phones as phones
    from phonolid.identify.result import Result as Result
    from phonolid.identify.stream import Stream as Stream

_MODULES = {
    "Audit": "assess.audit",
    "Evaluation": "assess.figures",
    "Identifier": "identify.identifier",
    "ModelInfo": "assess.info",
    "PhonolidError": "base.errors",
    "Result": "identify.result",
    "Stream": "identify.stream",
    "TrainReport": "adapt.report",
    "audit": "api",
    "enroll": "api",
    "evaluate": "assess.evaluate",
    "info": "api",
    "load": "api",
    "phones": "identify.phones",
    "read_list": "identify.inputs",
    "train": "api",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    """Names are imported on first use, so that the command's help needs neither NumPy nor Numba."""
    if name not in __all__:
        raise AttributeError(f"module 'phonolid' has no attribute '{name}'")
    return getattr(importlib.import_module(f"phonolid.{_MODULES[name]}"), name)
