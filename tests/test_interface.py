import inspect

import pytest

import phonolid


@pytest.mark.parametrize("name", phonolid.__all__)
def test_signatures_can_be_inspected(name):
    """Editors and notebooks do that, and it evaluates annotations whose types are not imported yet."""
    offered = getattr(phonolid, name)
    functions = [offered] if inspect.isfunction(offered) else filter(inspect.isfunction, vars(offered).copy().values())
    for function in functions:
        assert list(inspect.signature(function).parameters) or function.__code__.co_argcount == 0
