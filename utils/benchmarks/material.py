"""Real models and speech for the benchmark, from a finished experiment."""

import itertools
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from benchmarks.timing import PHONOLID
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import read_whole
from phonolid.recipe.config.load import load_experiment
from phonolid.recipe.config.schema import Config
from phonolid.recipe.plan import plan_recipe
from phonolid.recipe.stages.s0_data.selection import Selection
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s2_recognisers.gmm_hmm import Monophones

ROOT = Path(__file__).resolve().parents[2]
WAV_RATE = 16000
Clip = tuple[Utterance, np.ndarray]


def read_clips(folders: Sequence[Path]) -> list[Clip]:
    """The audio of some data directories."""
    return list(read_whole([u for folder in folders for u in Selection(folder).read()], WAV_RATE))


class Material:
    def __init__(self, config: Path | None, speech: Sequence[Path] = ()) -> None:
        self._speech = speech
        has_open14 = (ROOT / "exp/open14/results.tsv").exists()
        self.config = config or ROOT / "conf" / ("open14.yaml" if has_open14 else "demo.yaml")
        self._scratch = tempfile.TemporaryDirectory(prefix="phonolid-benchmark-")
        self.folder = Path(self._scratch.name)

    def __enter__(self) -> Material:
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    @cached_property
    def settings(self) -> Config:
        return load_experiment(self.config).config

    @cached_property
    def steps(self) -> dict[str, Any]:
        """By folder, within the experiment's."""
        if not (ROOT / "exp" / self.config.stem / "results.tsv").exists():
            self._run_until(2)
        plan = plan_recipe(load_experiment(self.config), Sources())
        return {"/".join(step.folder.parts[2:]): step for step in plan.steps}

    @cached_property
    def monophones(self) -> list[Monophones]:
        """The one nearest to 50 phones comes first."""
        steps = [step for step in self.steps.values() if type(step) is Monophones]
        return sorted(steps, key=lambda step: abs(len(step.load().phones) - 50))

    @cached_property
    def clips(self) -> list[Clip]:
        """The speech that was asked for, or else the first test set's; shuffled."""
        if self._speech:
            clips = read_clips(self._speech)
        else:
            subsets = self.settings.subsets(self.settings.test[:1])
            if not all(subset.folder.is_dir() for subset in subsets):
                self._run_until(0)
            clips = list(read_whole([u for s in subsets for u in Selection(s.folder, s.languages).read()], WAV_RATE))
        return [clips[n] for n in np.random.default_rng(0).permutation(len(clips))]

    def shortened(self, mean_seconds: float) -> list[Clip]:
        """If the clips are longer than that on average, all lose the same share of their end."""
        share = mean_seconds * WAV_RATE / np.mean([len(samples) for _, samples in self.clips])
        return [(utterance, samples[: round(share * len(samples))]) for utterance, samples in self.clips]

    def joined(self, seconds: int) -> list[Clip]:
        """Each language's clips end to end, cut to just that length."""
        by_language = defaultdict(list)
        for utterance, samples in sorted(self.clips, key=lambda clip: clip[0].group):
            by_language[utterance.language].append((utterance, samples))
        size, cuts = seconds * WAV_RATE, []
        for clips in by_language.values():
            speech, ends = np.concatenate([s for _, s in clips]), np.cumsum([len(s) for _, s in clips])
            starts = range(0, len(speech) - size + 1, size)
            cuts += [(clips[np.searchsorted(ends, at, "right")][0], speech[at : at + size]) for at in starts]
        return cuts

    def files(self, count: int, suffix: str = "wav") -> tuple[Path, float]:
        return self.write(f"{count}-{suffix}", self.clips, count, suffix)

    def write(self, name: str, clips: Sequence[Clip], count: int, suffix: str = "wav") -> tuple[Path, float]:
        """A folder of `LANGUAGE/SPEAKER/NUMBER`, with clips repeated if there are too few; and its seconds of audio."""
        folder, chosen = self.folder / name, list(itertools.islice(itertools.cycle(clips), count))
        for n, (utterance, samples) in enumerate(chosen) if not folder.exists() else ():
            path = folder / str(utterance.language) / utterance.group / f"{n}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, samples, WAV_RATE)
        return folder, sum(len(samples) for _, samples in chosen) / WAV_RATE

    def long_file(self, hours: float) -> Path:
        """One language's clips, over and over."""
        path = self.folder / f"{hours}h.wav"
        if not path.exists():
            speech = [samples for utterance, samples in self.clips if utterance.language == self.clips[0][0].language]
            with soundfile.SoundFile(path, "w", WAV_RATE, 1) as file:
                clips = itertools.cycle(speech)
                while file.frames < hours * 3600 * WAV_RATE:
                    file.write(next(clips))
        return path

    def _run_until(self, stage: int) -> None:
        command: list[str | Path] = [*PHONOLID, "run", "--config", self.config, f"--stop-stage={stage}"]
        subprocess.run(command, stdout=sys.stderr, check=True)
