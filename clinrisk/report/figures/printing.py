"""Redraws a Plotly figure with Matplotlib, as SVG or PNG for print.

Plotly's own export needs a browser. This covers what the project's figures use: lines, markers,
error bars, filled bands, bars and heatmaps, on one or several panels.
"""

import html
import io
import re
import threading
import warnings
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib import colors, rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from clinrisk.report.figures.style import BLUE

WIDTH_INCHES, PIXELS_PER_INCH, DOTS_PER_INCH = 5.2, 95, 300
STYLE: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # Text stays text, so that a journal can edit it, and a $ in a label is no formula.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "svg.hashsalt": "clinrisk",
}
DASHES = {None: "-", "solid": "-", "dash": "--", "dot": ":"}
MARKERS = {"square": "s", "diamond": "D"}
# Matplotlib's settings are global, and each visitor has a thread.
_drawing = threading.Lock()


def printed(figure: go.Figure, image_format: str) -> bytes:
    file = io.BytesIO()
    with _drawing, rc_context(STYLE), warnings.catch_warnings():
        # An SVG is drawn in the reader's own fonts, which may have what Matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        metadata: Any = (
            {"Date": None, "Creator": None} if image_format == "svg" else {"Software": None}
        )
        _redrawn(figure).savefig(
            file, format=image_format, dpi=DOTS_PER_INCH, bbox_inches="tight", metadata=metadata
        )
    return file.getvalue()


def _text(markup: str | None) -> str:
    return html.unescape(re.sub(r"</?\w+>", "", (markup or "").replace("<br>", "\n")))


def _colour(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(map(_colour, value))
    if not str(value).startswith("rgb"):
        return value or BLUE
    parts = list(map(float, re.findall(r"[\d.]+", value)))
    return (*np.divide(parts[:3], 255), *parts[3:])


def _redrawn(source: go.Figure) -> Figure:
    places = list(dict.fromkeys((t.xaxis or "x", t.yaxis or "y") for t in source.data))
    specs = {name: source.layout[f"{name[0]}axis{name[1:]}"] for place in places for name in place}
    columns, rows = (list(dict.fromkeys(names)) for names in zip(*places, strict=True))
    is_wide = len(columns) > 1 or any(trace.type == "heatmap" for trace in source.data)
    size = WIDTH_INCHES * (1.4 if is_wide else 1), source.layout.height / PIXELS_PER_INCH
    figure = Figure(size)
    heights = [np.ptp(specs[name].domain or (0, 1)) for name in rows]
    grid = figure.subplots(
        len(rows), len(columns), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for x, y in places:
        axes = grid[rows.index(y), columns.index(x)]
        traces = [t for t in source.data if (t.xaxis or "x", t.yaxis or "y") == (x, y)]
        _draw_panel(axes, traces, is_grouped=source.layout.barmode != "overlay")
        _format_axis(axes, "x", specs[x])
        _format_axis(axes, "y", specs[y])
        axes.label_outer()
    for line in source.layout.shapes:
        style = {"color": _colour(line.line.color), "ls": DASHES[line.line.dash], "lw": 1}
        draw, place = (Axes.axvline, line.x0) if line.x0 == line.x1 else (Axes.axhline, line.y0)
        draw(grid[0, 0], place, **style)
    if source.layout.showlegend and grid[0, 0].get_legend_handles_labels()[0]:
        grid[0, 0].legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


def _draw_panel(axes: Axes, traces: list[Any], *, is_grouped: bool) -> None:
    bars = [trace for trace in traces if trace.type == "bar"]
    for trace in traces:
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        label = "" if trace.showlegend is False else _text(trace.name).lstrip("_")
        if trace.type == "heatmap":
            _draw_heatmap(axes, trace)
        elif trace.type == "bar":
            place = next(n for n, bar in enumerate(bars) if bar is trace)
            _draw_bars(axes, trace, label, *((place, len(bars)) if is_grouped else (0, 1)))
        elif trace.fill:
            axes.fill(trace.x, trace.y, color=_colour(trace.fillcolor), lw=0, label=label)
        else:
            _draw_scatter(axes, trace, label)


def _draw_scatter(axes: Axes, trace: Any, label: str) -> None:
    x, y, mode = np.array(trace.x, float), np.array(trace.y, float), trace.mode or "lines+markers"
    colour = _colour(trace.line.color or trace.marker.color)
    one_colour = colour[0] if isinstance(colour, list) else colour
    if "lines" in mode:
        step = "steps-post" if trace.line.shape == "hv" else "default"
        axes.plot(x, y, color=one_colour, ls=DASHES[trace.line.dash], ds=step, lw=1.4, label=label)
    if "markers" in mode:
        marker = MARKERS.get(str(trace.marker.symbol).removesuffix("-open"), "o")
        axes.scatter(
            x, y, 16, color=colour, marker=marker, label="" if "lines" in mode else label, zorder=3
        )
    for name, bars in (("xerr", trace.error_x), ("yerr", trace.error_y)):
        if bars.array is not None:
            lengths: Any = {name: np.array([bars.arrayminus, bars.array], float).clip(min=0)}
            axes.errorbar(x, y, **lengths, ls="", lw=0.8, color=_colour(bars.color or one_colour))
    for text, *point in zip(trace.text if "text" in mode else (), x, y, strict=False):
        axes.annotate(
            _text(text), tuple(point), (0, 4), textcoords="offset points", ha="center", size=7
        )


def _draw_bars(axes: Axes, trace: Any, label: str, place: int, count: int) -> None:
    is_flat = trace.orientation == "h"
    lengths, given = (trace.x, trace.y) if is_flat else (trace.y, trace.x)
    centres = np.arange(len(lengths)) if given is None else np.array(given)
    width = 0.8 * (np.diff(centres).min() if len(centres) > 1 else 1) / count
    draw: Any = axes.barh if is_flat else axes.bar
    style = {"color": _colour(trace.marker.color), "alpha": trace.opacity, "label": label}
    draw(centres + (place - (count - 1) / 2) * width, lengths, width, **style)


def _draw_heatmap(axes: Axes, trace: Any) -> None:
    stops = [(place, _colour(colour)) for place, colour in trace.colorscale]
    scale = (
        colors.Normalize(trace.zmin, trace.zmax) if trace.zmid is None else colors.CenteredNorm()
    )
    shades = colors.LinearSegmentedColormap.from_list("", stops)
    cells = axes.pcolormesh(
        *map(np.arange, np.shape(trace.z)[::-1]), trace.z, cmap=shades, norm=scale
    )
    axes.figure.colorbar(cells, format=ticker.PercentFormatter(1))


def _format_axis(axes: Axes, name: str, spec: Any) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_label_text(_text(spec.title.text))
    if spec.type == "log":
        axes.set(**{f"{name}scale": "log"})
        axis.set_major_formatter("{x:g}")
    if spec.tickvals is not None:
        angle = {"rotation": -spec.tickangle, "ha": "right"} if spec.tickangle else {}
        axis.set_ticks(spec.tickvals, list(map(_text, spec.ticktext)), **angle)
    elif "%" in (spec.tickformat or ""):
        axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    if spec.range:
        axes.set(**{f"{name}lim": spec.range})
    elif spec.rangemode == "tozero":
        axes.set(**{f"{name}lim": (min(0, axis.get_data_interval()[0]), None)})
    axis.set_inverted(spec.autorange == "reversed" or axis.get_inverted())
