"""`phonolid run`, which is also `./run.sh`."""

import os
import sys
from pathlib import Path

import click

from phonolid.base.extras import require_extra
from phonolid.cli.options import FILE, FOLDER
from phonolid.recipe.stages import STAGES

_STAGE = click.IntRange(0, len(STAGES) - 1)


@click.command(epilog="\b\nStages:\n" + "\n".join(f"  {n}  {title}" for n, title in enumerate(STAGES)))
@click.option("--config", type=FILE, help="[default: conf/demo.yaml]")
@click.option(
    "--stage",
    type=_STAGE,
    default=0,
    metavar="N",
    help="The first stage to run. Earlier ones must be up to date, but are kept if only their code has changed.",
)
@click.option("--force", is_flag=True, help="Rebuild from --stage on, even what is up to date.")
@click.option("--stop-stage", type=_STAGE, default=len(STAGES) - 1, metavar="N", help="The last stage to run.")
@click.option("--nj", type=click.IntRange(1), metavar="N", help="Jobs at once.  [default: all cores; 20 on a cluster]")
@click.option(
    "--cmd", default="local", show_default=True, help="'local', 'slurm', or a Kaldi launcher with its options."
)
@click.option("--corpus", type=FOLDER, help="The raw corpus, for the configuration's preparer.")
@click.option("--dry-run", is_flag=True, help="Check everything, and say what would be built and why.")
@click.option("--workdir", type=FOLDER, default=".", help="Where exp/ goes, and the configuration's paths start.")
def run(
    config: Path | None,
    stage: int,
    force: bool,
    stop_stage: int,
    nj: int | None,
    cmd: str,
    corpus: Path | None,
    dry_run: bool,
    workdir: Path,
) -> None:
    """Run the recipe: train, decode, score and report. Results go to exp/<configuration's name>/."""
    require_extra("recipe", "The recipe")
    from phonolid.recipe.run import Options, run_recipe

    if stage > stop_stage:
        raise click.UsageError(f"--stage {stage} is after --stop-stage {stop_stage}.")
    config, corpus = (config or workdir / "conf/demo.yaml").absolute(), corpus and corpus.resolve()
    if not config.exists():
        raise click.UsageError("Name a configuration with --config FILE.")
    os.chdir(workdir)
    config = config.relative_to(Path.cwd()) if config.is_relative_to(Path.cwd()) else config
    if not run_recipe(Options(config, stage, stop_stage, nj, cmd, corpus, dry_run, force), click.echo):
        sys.exit(1)
