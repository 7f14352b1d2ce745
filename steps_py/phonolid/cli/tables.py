"""Tables for the terminal."""

from tabulate import tabulate

from phonolid.cli.printing import plain
from phonolid.evaluation.findings import Table


def as_text(table: Table) -> str:
    return tabulate([list(map(plain, row)) for row in table.rows], table.header, disable_numparse=True)
