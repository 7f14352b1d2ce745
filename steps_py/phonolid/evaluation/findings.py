"""What an experiment found, as tables and charts that the report lays out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from phonolid.base.storage import storable


@storable("Table", "caption header rows")
@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def is_wide(self) -> bool:
        """Whether it needs the page's whole width."""
        return sum(max(map(len, column)) + 3 for column in zip(self.header, *self.rows, strict=True)) > 80


@storable("Series", "name x y intervals dashed")
@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]
    intervals: Sequence[Sequence[float]] = ()
    dashed: bool = False


@storable("Chart", "caption kind x_label y_label series")
@dataclass(frozen=True)
class Chart:
    """A heat map has one series for each row."""

    caption: str
    kind: Literal["bars", "lines", "curves", "det", "heat"]
    x_label: str
    y_label: str
    series: Sequence[Series]

    @property
    def is_wide(self) -> bool:
        return self.kind == "heat" and len(self.series[0].x) > 22


@storable("Section", "title text items")
@dataclass(frozen=True)
class Section:
    title: str
    text: str
    items: Sequence[Table | Chart]


def percent(value: float, interval: Sequence[float] = (), signed: bool = False) -> str:
    shape = "+.1f" if signed else ".1f"
    return format(100 * value, shape) + (
        f" ({100 * interval[0]:{shape}} to {100 * interval[1]:{shape}})" if len(interval) else ""
    )
