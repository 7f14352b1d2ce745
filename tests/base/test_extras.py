import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

from phonolid.base import extras
from phonolid.base.errors import PhonolidError
from support import ROOT


def test_the_modules_that_are_checked_are_those_of_the_extra():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["recipe"]
    packages = packages_distributions()
    checked = {packages[module][0].lower().replace("_", "-") for module in extras._MODULES["recipe"]}
    assert checked == {re.match(r"[\w-]+", requirement)[0] for requirement in listed}


def test_a_missing_library_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(PhonolidError, match=r"^The recipe needs .*\(rattler\).*pip install '\.\[recipe\]'"):
        extras.require_extra("recipe", "The recipe")
