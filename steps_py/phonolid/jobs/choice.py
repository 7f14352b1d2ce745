"""The launcher that `--cmd` names."""

from pathlib import Path

from phonolid.jobs.array import JobSettings, Launcher
from phonolid.jobs.kaldi_launcher import KaldiLauncher
from phonolid.jobs.local import LocalLauncher
from phonolid.jobs.slurm import SlurmLauncher


def choose_launcher(cmd: str, settings: JobSettings, experiment: Path) -> Launcher:
    if cmd == "local":
        return LocalLauncher()
    return SlurmLauncher(settings, experiment) if cmd == "slurm" else KaldiLauncher(cmd)
