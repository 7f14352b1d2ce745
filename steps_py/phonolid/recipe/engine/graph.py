"""The steps of one experiment: which are finished and where, and why each of the others must be built."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from phonolid.recipe.engine.step import Step


@dataclass
class RebuildPolicy:
    """One run's options, and what it has found out so far. It outlives each plan that the run makes."""

    first_stage: int = 0
    """Steps before it are kept if only their code has changed."""
    force: bool = False
    built: set[Path] = field(default_factory=set)
    retried: dict[Path, bool] = field(default_factory=dict)
    """By folder: whether some audio that it could not read now can be."""

    def is_forced(self, step: Step) -> bool:
        return self.force and step.stage >= self.first_stage and step.folder not in self.built

    def why_stale(self, step: Step) -> str | None:
        if why := step.why_stale(ignore_code=step.stage < self.first_stage):
            return why
        if step.folder in self.built or not (unreadable := step.unreadable()):
            return None
        if step.folder not in self.retried:
            self.retried[step.folder] = step.can_read_more(unreadable)
        return "audio that failed before can now be read" if self.retried[step.folder] else None


class StepGraph:
    def __init__(self, folder: Path, bases: Sequence[Path], policy: RebuildPolicy) -> None:
        self._folder, self._bases, self._policy = folder, bases, policy
        self._steps: dict[str, Any] = {}
        self.stale: dict[Path, str] = {}
        """By folder: why the step must be built."""

    def add[AnyStep: Step](self, name: str, step: AnyStep, stage: int) -> AnyStep:
        """The step of that name. If a base experiment has finished the same work, its folder is used."""
        if name not in self._steps:
            self._steps[name] = self._place(replace(step, folder=self._folder / name, stage=stage), name)
        return self._steps[name]

    def _place[AnyStep: Step](self, step: AnyStep, name: str) -> AnyStep:
        is_forced = self._policy.is_forced(step)
        if not (why := "as --force asks" if is_forced else self._policy.why_stale(step)):
            return step.as_finished()
        for base in () if step.published or is_forced else self._bases:
            if not self._policy.why_stale(in_base := replace(step, folder=base / name)):
                return in_base.as_finished()
        self.stale[step.folder] = why
        return replace(step, result=step.fingerprint)

    @property
    def steps(self) -> list[Step]:
        """By stage, and within a stage each after its inputs."""
        return sorted(self._steps.values(), key=lambda step: step.stage)
