"""The libraries that a plain installation leaves out. pyproject.toml lists their packages."""

import importlib.util

from phonolid.base.errors import PhonolidError

_MODULES = {
    "recipe": ("jinja2", "kaldi_io", "matplotlib", "platformdirs", "rapidfuzz", "rattler", "sklearn", "yaml"),
}


def require_extra(extra: str, subject: str) -> None:
    """Refuse before any work is done. `subject` starts the message."""
    if missing := [name for name in _MODULES[extra] if not importlib.util.find_spec(name)]:
        raise PhonolidError(
            f"{subject} needs libraries that are not installed ({', '.join(missing)}). Add them with "
            f"pip install 'phonolid[{extra}]'  (from the project's folder or git URL: pip install '.[{extra}]')."
        )
