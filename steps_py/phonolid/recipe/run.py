"""Run the stages of an experiment, building only what is out of date."""

import contextlib
import filecmp
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock

from phonolid.base.errors import PhonolidError
from phonolid.base.files import replacing
from phonolid.base.machine import cores
from phonolid.jobs.choice import choose_launcher
from phonolid.kaldi.install import ensure_installed, find_program
from phonolid.kaldi.workspace import PROGRAMS
from phonolid.recipe.config.load import Experiment, load_experiment
from phonolid.recipe.engine.dispatch import Dispatcher
from phonolid.recipe.engine.failures import report_failures
from phonolid.recipe.engine.step import Step
from phonolid.recipe.plan import Plan, plan_recipe
from phonolid.recipe.stages import STAGES
from phonolid.recipe.stages.s0_data.prepare import Preparer
from phonolid.recipe.stages.s0_data.sources import Sources

_CLUSTER_JOBS = 20
Say = Callable[[str], None]


@dataclass(frozen=True)
class Options:
    config: Path
    stage: int = 0
    stop_stage: int = len(STAGES) - 1
    jobs: int | None = None
    cmd: str = "local"
    corpus: Path | None = None
    dry_run: bool = False


def run_recipe(options: Options, say: Say = print) -> bool:
    """Returns whether all audio could be read."""
    experiment = load_experiment(options.config)
    launcher = choose_launcher(options.cmd, experiment.config.jobs, experiment.folder)
    if options.corpus and not experiment.config.prepare:
        raise PhonolidError(
            f"--corpus is for a preparer, and {options.config} has no `prepare`. Leave it out, or add one."
        )
    if options.dry_run:
        _describe(experiment, options, say)
        return True
    ensure_installed()
    for program in PROGRAMS:
        find_program(program)
    with _lock(experiment.folder / ".lock", experiment.folder), contextlib.closing(launcher):
        jobs = options.jobs or (cores() if options.cmd == "local" else _CLUSTER_JOBS)
        dispatcher = Dispatcher(launcher, experiment.folder / "jobs", jobs)
        dispatcher.stop_leftovers()
        return _Run(experiment, options, dispatcher, say).run()


@contextlib.contextmanager
def _lock(path: Path, guarded: Path) -> Iterator[None]:
    """The system releases it when the process ends, however it ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path).acquire(blocking=False)
    except filelock.Timeout:
        raise PhonolidError(f"Another run is already working in {guarded}. Wait for it, or stop it.") from None
    with lock:
        yield


def _stale_steps(plan: Plan, options: Options) -> list[tuple[Step, str]]:
    """What to build and why. Earlier stages than the first one asked for must be up to date."""
    stale = [(step, why) for step in plan.steps if step.stage <= options.stop_stage and (why := step.why_stale())]
    if stale and stale[0][0].stage < options.stage:
        raise _earlier_stage_error(stale[0][0].stage, stale[0][0].folder, stale[0][1])
    return stale


def _earlier_stage_error(stage: int, folder: Path, why: str) -> PhonolidError:
    return PhonolidError(
        f"Stage {stage} ({STAGES[stage]}) is missing or out of date: {folder}: {why}. Run with --stage {stage}."
    )


def _stale_preparer(experiment: Experiment, options: Options) -> tuple[Preparer, str] | None:
    preparer = experiment.config.prepare and Preparer(experiment.config.prepare, options.corpus)
    if not (preparer and (why := preparer.why_stale())):
        return None
    if options.stage > 0:
        raise _earlier_stage_error(0, preparer.settings.output, why)
    return preparer, why


def _describe(experiment: Experiment, options: Options, say: Say) -> None:
    preparing = _stale_preparer(experiment, options)
    plan = plan_recipe(experiment, Sources(preparing[0].settings.output if preparing else None))
    stale = _stale_steps(plan, options)
    for stage in range(options.stage, options.stop_stage + 1):
        lines = [f"would build {step.folder}: {why}" for step, why in stale if step.stage == stage]
        if preparing and stage == 0:
            lines.insert(0, f"would run {preparing[0].settings.script}: {preparing[1]}")
        say("\n  ".join([f"Stage {stage}: {STAGES[stage]}", *(lines or ["nothing to do"])]))


class _Run:
    def __init__(self, experiment: Experiment, options: Options, dispatcher: Dispatcher, say: Say) -> None:
        self._experiment, self._options, self._dispatcher, self._print = experiment, options, dispatcher, say
        self._stages_begun: set[int] = set()

    def run(self) -> bool:
        options, folder = self._options, self._experiment.folder
        if preparing := _stale_preparer(self._experiment, options):
            output = preparing[0].settings.output
            self._begin_stage(0)
            self._say(f"  {output}: {preparing[1]}")
            with _lock(output.with_name(f".{output.name}.lock"), output):
                preparing[0].run()
        plan = plan_recipe(self._experiment, Sources())
        stale = _stale_steps(plan, options)
        outdated = [step for step in plan.steps if step.published and step.why_stale()]
        for name in (name for step in outdated for name in step.published):
            (folder / name).unlink(missing_ok=True)  # it describes other settings or data
        for stage in sorted({step.stage for step, _ in stale}):
            self._build_stage(stage, [(step, why) for step, why in stale if step.stage == stage])
        if not self._stages_begun:
            self._print(f"Nothing to do: stages {options.stage} to {options.stop_stage} of {folder} are up to date.")
        finished = [step for step in plan.steps if step.stage <= options.stop_stage]
        if plan.report and plan.report.stage <= options.stop_stage:
            (self._say if self._stages_begun else self._print)(f"\n{plan.report.text()}")
        for source in (step.folder / name for step in finished for name in step.published):
            self._publish(source, folder / source.name)
        return report_failures(
            (failure for step in finished for failure in step.failures()), folder / "lost.tsv", self._print
        )

    def _build_stage(self, stage: int, stale: Sequence[tuple[Step, str]]) -> None:
        self._begin_stage(stage)
        began = time.monotonic()
        for step, why in stale:
            if why != "not built yet":
                self._say(f"  {self._name(step)}: rebuilding, {why}")
        waiting = {step.folder: step for step, _ in stale}
        while waiting:
            ready = defaultdict(list)
            for step in waiting.values():
                if not any(needed.folder in waiting for needed in step.inputs()):
                    ready[step.kind].append(step)
            for steps in ready.values():
                self._dispatcher.build(steps)
                for step in steps:
                    del waiting[step.folder]
                self._summarise(steps)
        self._say(f"  built {len(stale)} step{'s' * (len(stale) > 1)} in {time.monotonic() - began:.0f} s")

    def _summarise(self, steps: Sequence[Step]) -> None:
        """A line that three or more steps share is printed once."""
        steps_by_line = defaultdict(list)
        for step in steps:
            for line in step.summary():
                steps_by_line[line].append(self._name(step))
        for line, names in steps_by_line.items():
            for name in names if len(names) < 3 else [f"{names[0]} and {len(names) - 1} more"]:
                self._say(f"  {name}: {line}")

    def _begin_stage(self, stage: int) -> None:
        if stage not in self._stages_begun:
            self._stages_begun.add(stage)
            self._say(f"Stage {stage}: {STAGES[stage]}")

    def _name(self, step: Step) -> str:
        return str(step.folder.relative_to(self._experiment.folder))

    def _publish(self, source: Path, target: Path) -> None:
        if not (target.exists() and filecmp.cmp(source, target, shallow=False)):
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
        self._print(f"See {target}")

    def _say(self, text: str) -> None:
        self._print(text)
        with (self._experiment.folder / "run.log").open("a", encoding="utf-8", errors="backslashreplace") as log:
            print(text, file=log)
