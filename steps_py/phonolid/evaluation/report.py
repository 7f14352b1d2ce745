"""Lay sections out as one self-contained web page, or a table as text."""

import base64
from collections.abc import Sequence

from tabulate import tabulate

from phonolid.evaluation.findings import Chart, Section, Table


def as_text(table: Table) -> str:
    return tabulate(table.rows, table.header, disable_numparse=True)


def as_html(title: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    import jinja2

    from phonolid.evaluation.charts import svg  # matplotlib is slow to import

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("phonolid.evaluation", "."), autoescape=True, trim_blocks=True
    )
    environment.tests["chart"] = lambda item: isinstance(item, Chart)
    environment.filters["image"] = lambda chart: f"data:image/svg+xml;base64,{base64.b64encode(svg(chart)).decode()}"
    return environment.get_template("report.html.jinja").render(title=title, notes=notes, sections=sections)
