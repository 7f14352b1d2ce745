"""Copy recognisers from a finished experiment into the package.

python utils/ship_recognisers.py exp/open14 en zh fa multi
"""

from pathlib import Path

import click

from phonolid.base import storage
from phonolid.system.recognisers import SHIPPED_RECOGNISERS, pack_recogniser


@click.command(help=__doc__)
@click.argument("experiment", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, required=True)
def main(experiment: Path, names: tuple[str, ...]) -> None:
    for name in names:
        recogniser = storage.load(experiment / "recognisers" / name / "model" / "recogniser.zip")
        pack_recogniser(SHIPPED_RECOGNISERS / f"{name}.zip", recogniser)


if __name__ == "__main__":
    main()
