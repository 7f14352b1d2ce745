"""The demo from nothing through `./run.sh`: whole, stage by stage, and its report alone."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.material import ROOT, Material
from benchmarks.timing import Row, command_usage
from phonolid.base.files import remove
from phonolid.recipe.stages import STAGES

_EXPERIMENT = Path("exp/benchmark")


@contextmanager
def _demo(material: Material) -> Iterator[list[str | Path]]:
    """The command that runs it. The corpus is already prepared."""
    command_usage([ROOT / "run.sh", "--stop-stage", "0"], 2)
    config = shutil.copy(ROOT / "conf/demo.yaml", material.folder / f"{_EXPERIMENT.name}.yaml")
    try:
        remove(_EXPERIMENT)
        yield [ROOT / "run.sh", "--config", config]
    finally:
        remove(_EXPERIMENT)


def _whole(material: Material) -> Row:
    usages = []
    for cores in (1, 2):
        with _demo(material) as run:
            usages.append(command_usage(run, cores))
    one, two = usages
    return Row(one.seconds / two.seconds, f"two cores against one, the demo: {two} against {one}")


def _by_stage(material: Material) -> Row:
    usages = []
    for cores in (1, 2):
        with _demo(material) as run:
            by_stage = [command_usage([*run, f"--stage={n}", f"--stop-stage={n}"], cores) for n in range(len(STAGES))]
            remove(_EXPERIMENT / "report")
            usages.append([*by_stage, command_usage([*run, "--stage=8"], cores), command_usage(run, cores)])
    names = [*(f"{n} {title}" for n, title in enumerate(STAGES)), "the report alone", "nothing to do"]
    lines = (
        f"\n  {name:<28} {one.seconds / two.seconds:.2f} ×  {two} against {one}"
        for name, one, two in zip(names, *usages, strict=True)
    )
    one_core, two_cores = (sum(usage.seconds for usage in by_stage[: len(STAGES)]) for by_stage in usages)
    return Row(one_core / two_cores, f"two cores against one, the demo with one run for each stage:{''.join(lines)}")


ROWS: dict[str, Callable[[Material], Row]] = {"recipe": _whole, "recipe_stages": _by_stage}
