"""The steps of one experiment, each in the folder that will hold its results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from phonolid.recipe.engine.step import Step

AnyStep = TypeVar("AnyStep", bound=Step)


class StepGraph:
    def __init__(self, folder: Path, bases: Sequence[Path]) -> None:
        self._folder, self._bases = folder, bases
        self._steps: dict[str, Any] = {}

    def add(self, name: str, step: AnyStep, stage: int) -> AnyStep:
        """The step of that name. If a base experiment has finished the same work, its folder is used."""
        if name not in self._steps:
            local, *in_bases = (replace(step, folder=root / name, stage=stage) for root in (self._folder, *self._bases))
            finished = (other for other in in_bases if not other.why_stale())
            self._steps[name] = local if step.published else next(finished, local)
        return self._steps[name]

    @property
    def steps(self) -> list[Step]:
        """By stage, and within a stage each after its inputs."""
        return sorted(self._steps.values(), key=lambda step: step.stage)
