"""Make the checkout's environment, with the standard library alone. utils/setup.sh calls this."""

import fcntl
import hashlib
import json
import subprocess
import sys
import urllib.parse
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / "bin" / "python"
STAMP = ENVIRONMENT / "installed.json"
UNFINISHED = ENVIRONMENT / "unfinished"


def pip_command() -> list[str | Path]:
    """Debian's Python comes without pip, and pip can run from its own wheel."""
    if subprocess.run([PYTHON, "-m", "ensurepip"], capture_output=True).returncode == 0:
        return [PYTHON, "-m", "pip"]
    with urllib.request.urlopen("https://pypi.org/simple/pip/") as page:
        links = [part.partition('"')[0] for part in page.read().decode().split('href="')]
    link = next(link for link in links if "pip-26.3.1-py3-none-any.whl" in link)
    wheel, _ = urllib.request.urlretrieve(
        urllib.parse.urljoin("https://pypi.org/simple/pip/", link), ENVIRONMENT / "pip.whl"
    )
    subprocess.run([PYTHON, Path(wheel, "pip"), "install", "--quiet", "--ignore-installed", "pip"], check=True)
    return [PYTHON, "-m", "pip"]


def has_usable_python() -> bool:
    """An earlier version of phonolid may have made the environment with an older Python."""
    check = "import sys; sys.exit(sys.version_info < (3, 14))"
    return PYTHON.exists() and subprocess.run([PYTHON, "-c", check]).returncode == 0


def install(extras: list[str]) -> None:
    before = json.loads(STAMP.read_text()) if STAMP.exists() and not UNFINISHED.exists() else {}
    wanted = {
        "root": str(ROOT),
        "project": hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest(),
        "extras": sorted({"recipe", *extras, *before.get("extras", [])}),
    }
    if before == wanted and PYTHON.exists():
        return
    print(f"Setting up {ENVIRONMENT}. This takes a minute or two, once.", file=sys.stderr)
    # An interrupted installation may have left half a package, and an environment does not survive a move.
    if UNFINISHED.exists() or before.get("root", str(ROOT)) != str(ROOT) or not has_usable_python():
        venv.create(ENVIRONMENT, clear=True, symlinks=True)
    UNFINISHED.touch()
    target = f".[{','.join(wanted['extras'])}]"
    subprocess.run(
        [*pip_command(), "install", "--quiet", "--disable-pip-version-check", "--editable", target],
        cwd=ROOT,
        check=True,
    )
    subprocess.run([PYTHON, "-P", "-m", "phonolid.kaldi.install"], check=True)
    STAMP.write_text(json.dumps(wanted))
    UNFINISHED.unlink()


def main() -> None:
    with (ROOT / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            install(sys.argv[1:])
        except (subprocess.CalledProcessError, OSError, KeyboardInterrupt) as error:
            sys.exit(f"Set-up did not finish ({error!r}). Check the network and the free disk space, and run again.")


if __name__ == "__main__":
    main()
