"""Draw a chart with matplotlib."""

import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from scipy.special import ndtri

from phonolid.evaluation.findings import Chart, Series

_STYLE = {
    "text.parse_math": False,  # names are text, whatever dollar signs they hold
    "svg.fonttype": "none",  # the browser has fonts for more scripts than matplotlib does
    "svg.hashsalt": "phonolid",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"]),
}
_DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
_WIDTH = 4.8
_MOST_LABELLED_CELLS = 500


def svg(chart: Chart) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.simplefilter("ignore", UserWarning)  # about glyphs that only the browser has to draw
        figure = Figure((_WIDTH, 3.8), layout="constrained")
        axes = figure.add_subplot(xlabel=chart.x_label, ylabel=chart.y_label)
        {"bars": _bars, "lines": _lines, "curves": _lines, "det": _det, "heat": _heat}[chart.kind](figure, axes, chart)
        if chart.kind != "heat":
            handles: Any = [
                drawn for drawn in axes.containers if chart.kind != "bars" or isinstance(drawn, BarContainer)
            ] or axes.lines
            figure.legend(
                handles,
                [series.name for series in chart.series],
                loc="outside upper center",
                ncols=min(3, len(handles)),
            )
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _error_bars(series: Series) -> np.ndarray | None:
    return np.abs(np.transpose(series.intervals) - np.array(series.y)) if len(series.intervals) else None


def _bars(figure: Figure, axes: Axes, chart: Chart) -> None:
    labels, thickness = [str(label) for label in chart.series[0].x], 0.8 / len(chart.series)
    figure.set_figheight(1.2 + len(labels) * (0.12 + 0.09 * len(chart.series)))
    for n, series in enumerate(chart.series):
        offsets = np.arange(len(labels)) + (n + 0.5) * thickness - 0.4
        axes.barh(offsets, series.y, thickness, xerr=_error_bars(series), error_kw={"elinewidth": 0.8})
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.y_label, ylabel=chart.x_label, ylim=(len(labels) - 0.5, -0.5))
    axes.grid(axis="x")


def _lines(figure: Figure, axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        shape = "--" if series.dashed else "o-"
        axes.errorbar(
            np.array(series.x),
            np.array(series.y),
            _error_bars(series),
            fmt=shape,
            markersize=3,
            linewidth=1.3,
            elinewidth=0.6,
        )
    axes.set_ylim(bottom=0)
    axes.grid()


def _det(figure: Figure, axes: Axes, chart: Chart) -> None:
    for series in chart.series:
        axes.plot(*ndtri(np.clip(np.array([series.x, series.y], float), 1e-4, 1 - 1e-4)), linewidth=1.3)
    ticks, labels = ndtri(np.array(_DET_TICKS) / 100), [f"{tick:g}" for tick in _DET_TICKS]
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=(ticks[0], ticks[-1] + 0.3), ylim=(ticks[0], ticks[-1] + 0.3))
    axes.grid()


def _heat(figure: Figure, axes: Axes, chart: Chart) -> None:
    values, columns = np.array([series.y for series in chart.series]), [str(label) for label in chart.series[0].x]
    width = _WIDTH * (2 if chart.is_wide else 1)
    longest = max(map(len, columns))
    is_upright = len(columns) * longest <= 50
    figure.set_size_inches(width, min(0.8 + 0.24 * len(values) + (0 if is_upright else 0.07 * longest), width))
    shades = (values - values.min()) / max(np.ptp(values), 1e-9)
    axes.pcolormesh(
        np.arange(len(columns)),
        np.arange(len(values)),
        shades,
        cmap="Blues",
        rasterized=values.size > _MOST_LABELLED_CELLS,
    )
    size = min(9, 56 * width / max(values.shape))
    axes.set_xticks(range(len(columns)), columns, rotation=0 if is_upright else 90, size=size)
    axes.set_yticks(range(len(values)), [series.name for series in chart.series], size=size)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(values) if values.size <= _MOST_LABELLED_CELLS else ():
        if value:
            axes.text(
                column,
                row,
                f"{value:g}",
                ha="center",
                va="center",
                size=7,
                color="white" if shades[row, column] > 0.6 else "black",
            )
