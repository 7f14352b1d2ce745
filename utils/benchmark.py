#!/usr/bin/env python3
"""Time phonolid beside its peers, in one run. docs/speed.md says what each row measures.

With no names, every row runs. It uses exp/open14 if that has been built, and otherwise builds the demo's recognisers.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

if __name__ == "__main__":
    if Path(sys.prefix).resolve() != ROOT / ".venv":
        subprocess.run([ROOT / "utils/setup.sh"], check=True)
        os.execv(ROOT / ".venv/bin/python", [str(ROOT / ".venv/bin/python"), *sys.argv])

    from benchmarks.processor import set_environment

    set_environment("--avx2" in sys.argv)  # libraries read it as they are imported
    from benchmarks.command import benchmark

    benchmark(prog_name="utils/benchmark.py")
