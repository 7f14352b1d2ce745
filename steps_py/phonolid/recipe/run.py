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
from phonolid.recipe.engine.graph import RebuildPolicy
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
    force: bool = False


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


def _check_earlier_stages(plan: Plan, first_stage: int, say: Say) -> None:
    """They must be up to date, but for their code."""
    earlier = [step for step in plan.steps if step.stage < first_stage]
    if stale := next((step for step in earlier if step.folder in plan.stale), None):
        raise _earlier_stage_error(stale.stage, stale.folder, plan.stale[stale.folder])
    kept = defaultdict(list)
    for step in earlier:
        if why := step.why_stale():
            kept[step.stage, why].append(step.folder)
    for (stage, why), (first, *others) in kept.items():
        _say_kept(f"{first} and {len(others)} more" if others else first, why, stage, say)


def _say_kept(what: object, why: str, stage: int, say: Say) -> None:
    say(f"Keeping {what}, although {why}. Run with --stage {stage} to rebuild.")


def _earlier_stage_error(stage: int, folder: Path, why: str) -> PhonolidError:
    return PhonolidError(
        f"Stage {stage} ({STAGES[stage]}) is missing or out of date: {folder}: {why}. Run with --stage {stage}."
    )


def _stale_preparer(experiment: Experiment, options: Options, say: Say) -> tuple[Preparer, str] | None:
    if not experiment.config.prepare:
        return None
    preparer = Preparer(experiment.config.prepare, options.corpus)
    why = preparer.why_stale(force=options.force and options.stage == 0)
    if not why or options.stage == 0:
        return (preparer, why) if why else None
    if preparer.why_stale(ignore_code=True):
        raise _earlier_stage_error(0, preparer.settings.output, why)
    _say_kept(preparer.settings.output, why, 0, say)
    return None


def _describe(experiment: Experiment, options: Options, say: Say) -> None:
    preparing = _stale_preparer(experiment, options, say)
    sources = Sources(preparing[0].settings.output if preparing else None)
    plan = plan_recipe(experiment, sources, RebuildPolicy(options.stage, options.force))
    _check_earlier_stages(plan, options.stage, say)
    for stage in range(options.stage, options.stop_stage + 1):
        lines = [f"would build {step.folder}: {plan.stale[step.folder]}" for step in plan.to_build(stage)]
        if preparing and stage == 0:
            lines.insert(0, f"would run {preparing[0].settings.script}: {preparing[1]}")
        say("\n  ".join([f"Stage {stage}: {STAGES[stage]}", *(lines or ["nothing to do"])]))


class _Run:
    def __init__(self, experiment: Experiment, options: Options, dispatcher: Dispatcher, say: Say) -> None:
        self._experiment, self._options, self._dispatcher, self._print = experiment, options, dispatcher, say
        self._sources, self._policy = Sources(), RebuildPolicy(options.stage, options.force)
        self._stages_begun: set[int] = set()

    def run(self) -> bool:
        options, folder = self._options, self._experiment.folder
        self._prepare()
        plan = self._plan()
        _check_earlier_stages(plan, options.stage, self._say)
        for step in filter(self._policy.is_forced, plan.steps):
            step.discard()  # so that a run that stops early leaves the rest to the next
        for stage in range(options.stage, options.stop_stage + 1):
            plan = self._build_stage(stage, plan) if plan.to_build(stage) else plan
        if not self._stages_begun:
            self._print(f"Nothing to do: stages {options.stage} to {options.stop_stage} of {folder} are up to date.")
        finished = [step for step in plan.steps if step.stage <= options.stop_stage]
        if plan.report and plan.report.stage <= options.stop_stage:
            (self._say if self._stages_begun else self._print)(f"\n{plan.report.text()}")
        for source in (step.folder / name for step in finished for name in step.published):
            self._publish(source, folder / source.name)
        failures = (failure for step in finished for failure in step.failures())
        return report_failures(failures, folder / "lost.tsv", self._print)

    def _prepare(self) -> None:
        if preparing := _stale_preparer(self._experiment, self._options, self._say):
            output = preparing[0].settings.output
            self._begin_stage(0)
            self._say(f"  {output}: {preparing[1]}")
            with _lock(output.with_name(f".{output.name}.lock"), output):
                preparing[0].run()

    def _plan(self) -> Plan:
        plan = plan_recipe(self._experiment, self._sources, self._policy)
        for name in (name for step in plan.steps if step.folder in plan.stale for name in step.published):
            (self._experiment.folder / name).unlink(missing_ok=True)  # it describes other settings or data
        return plan

    def _build_stage(self, stage: int, plan: Plan) -> Plan:
        self._begin_stage(stage)
        began, built = time.monotonic(), self._policy.built
        before = len(built)
        while waiting := {step.folder: step for step in plan.to_build(stage) if step.folder not in built}:
            ready = [step for step in waiting.values() if not any(i.folder in waiting for i in step.inputs())]
            for step in (step for step in ready if plan.stale[step.folder] != "not built yet"):
                self._say(f"  {self._name(step)}: rebuilding, {plan.stale[step.folder]}")
            for kind in dict.fromkeys(step.kind for step in ready):
                self._dispatcher.build(steps := [step for step in ready if step.kind == kind])
                built.update(step.folder for step in steps)
                self._summarise(steps)
            if any(step.changes_plan() for step in ready):
                plan = self._plan()
        count = len(built) - before
        self._say(f"  built {count} step{'s' * (count > 1)} in {time.monotonic() - began:.0f} s")
        return plan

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
