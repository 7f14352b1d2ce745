import os
import subprocess
import sys

KERNEL = """
import sys
import numpy as np
from numba import njit
from phonolid.decoder.kernel_cache import keep_on_disk

@njit
def doubled(values):
    return 2 * values

keep_on_disk(doubled, int(sys.argv[1]))
print("ready", flush=True)
sys.stdin.read()
assert doubled(np.arange(3.0)).tolist() == [0, 2, 4]
print("compiled" if doubled.stats.cache_misses else "loaded", "scipy.linalg" in sys.modules)
"""


def run_at_once(folder, count, checksum):
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, folder / "kernel.py", str(checksum)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen(command, env=env, **pipes) for _ in range(count)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * count
    for process in processes:
        process.stdin.close()
    answers = sorted(process.stdout.read().split() for process in processes)
    assert [process.wait() for process in processes] == [0] * count
    return answers


def test_one_process_compiles_and_the_others_load_without_the_compilers_imports(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    first, *others = run_at_once(tmp_path, 3, checksum=1)
    assert first[0] == "compiled" and others == [["loaded", "False"]] * 2
    assert run_at_once(tmp_path, 1, checksum=2)[0][0] == "compiled"
