"""Ask Slurm about the clusters and partitions that the user's `sbatch` options name."""

import argparse
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Sequence

from phonolid.base.errors import PhonolidError

_FILTER_VARIABLES = ("SQUEUE_", "SCANCEL_", "SINFO_")
"""Users set these to narrow their own listings, and they would hide our jobs."""


class SlurmSite:
    def __init__(self, sbatch_options: Sequence[str]) -> None:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("-M", "--clusters", "--cluster", nargs="?", default=os.environ.get("SBATCH_CLUSTERS"))
        parser.add_argument("-p", "--partition", nargs="?", default=os.environ.get("SBATCH_PARTITION"))
        parser.add_argument("--mem-per-cpu", "--mem-per-gpu", nargs="?", dest="memory")
        given, _ = parser.parse_known_args(sbatch_options)
        self._clusters: list[str] = given.clusters.split(",") if given.clusters else []
        self._partitions: list[str] = given.partition.split(",") if given.partition else []
        self.sets_memory = bool(given.memory)
        """Slurm refuses `--mem` beside those options."""

    def ask(self, program: str, *arguments: str) -> list[str]:
        clusters = [f"--clusters={','.join(self._clusters)}"] if self._clusters else []
        lines = call([program, *clusters, *arguments]).splitlines()
        return [line for line in lines if line.strip() and not line.startswith("CLUSTER: ")]

    def largest_array(self) -> int:
        named = [[f"--clusters={name}"] for name in self._clusters if name != "all"]  # scontrol takes only one
        settings = "".join(call(["scontrol", *option, "show", "config"]) for option in named or [[]])
        limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", settings)
        if (size := min(map(int, limits), default=1000)) == 0:
            raise PhonolidError('This cluster has job arrays turned off. Use a Kaldi launcher: --cmd "slurm.pl".')
        return size

    def cores_for(self, threads: int) -> int:
        """At most what the largest node has, in each partition that the job may go to."""
        largest = defaultdict[str, int](int)
        for partition, cores in map(str.split, self.ask("sinfo", "--all", "--noheader", "--exact", "--format=%P %c")):
            if partition.rstrip("*") in self._partitions or (not self._partitions and partition.endswith("*")):
                largest[partition] = max(largest[partition], int(cores.rstrip("+")))
        return min([threads, *largest.values()])


def call(command: list[str], text: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_FILTER_VARIABLES)}
    # In a session of its own, so that a second Ctrl-C does not stop the cancelling of jobs.
    done = subprocess.run(command, input=text, capture_output=True, text=True, env=environment, start_new_session=True)
    if done.returncode:
        raise PhonolidError(done.stderr.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout
