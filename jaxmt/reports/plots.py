"""Plots as images that a page can embed. They carry their glyphs, so Chinese shows anywhere."""

import base64
import colorsys
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import matplotlib
import numpy as np
import pylopdf_fonts_zh_cn
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from rich.cells import cell_len

from jaxmt.metrics.trace import Trace
from jaxmt.reports.formats import printable
from jaxmt.text.script import is_chinese

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]
"""The x and y values of each named line."""

_COLOURS = matplotlib.color_sequences["tab10"]
_DASHES = ("-", "--", ":", "-.")
_LABEL_CHARACTERS = 32
_CELL_INCHES = 0.26
_STYLE = {
    "font.family": ["Noto Sans SC", "DejaVu Sans"],
    "font.size": 9,
    "text.parse_math": False,  # a dollar sign in a sentence is a dollar sign
    "text.usetex": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "jaxmt",  # the same results give the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
}

font_manager.fontManager.addfont(pylopdf_fonts_zh_cn.sans_path())


class Plot(NamedTuple):
    caption: str
    image: str  # a data URL


def line_plot(
    x_label: str, y_label: str, series: Series, names: Sequence[str], ticks: Sequence[str] = ()
) -> str:
    """Lines over a legend, no wider than a phone. `ticks` name the x values 0, 1, ...

    A line's colour follows its place in `names`, so that it is the same in every plot of a page.
    """
    with _figure(2.9, 2) as axes:
        for name, (x, y) in series.items():
            place = names.index(name)
            axes.plot(
                x,
                y,
                color=_colour(place),
                linestyle=_DASHES[place // len(_COLOURS) % len(_DASHES)],
                linewidth=1.3,
                marker="." if len(x) <= 30 else "",
            )
        axes.set(xlabel=printable(x_label), ylabel=printable(y_label))
        axes.grid(alpha=0.25)
        if ticks:
            axes.set_xticks(range(len(ticks)), ticks, size=8)
        else:
            axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5], integer=True))
        labels = _labels([*series])
        axes.legend(
            axes.get_lines(),
            labels,
            loc="upper left",
            bbox_to_anchor=(-0.15, -0.32 if ticks else -0.22),
            ncols=2 if max(map(cell_len, labels)) <= 18 else 1,
            frameon=False,
        )
        return _data_url(axes)


def attention_plot(trace: Trace) -> str:
    """Target tokens down the side, source tokens along the top, and the members' weights."""
    rows, columns = len(trace.target), len(trace.source)
    with _figure(columns * _CELL_INCHES, rows * _CELL_INCHES) as axes:
        source, target = (
            [token.removeprefix("▁") for token in side] for side in (trace.source, trace.target)
        )
        _heat_map(axes, trace.attention, source, target)
        if trace.member_weights is not None:
            members = trace.member_weights.shape[1]
            beside = axes.inset_axes((1 + 0.6 / columns, 0, 1.4 * members / columns, 1))
            headings = [f"member {number}" for number in range(1, members + 1)]
            _heat_map(beside, trace.member_weights, headings, [], "Oranges", numbers=".2f")
        return _data_url(axes)


def bitmap_plot(strips: Mapping[str, np.ndarray], characters: Sequence[str]) -> str:
    """A row of [characters, size, size] bitmaps for each name."""
    with _figure(0.55 * len(characters), 0.55 * len(strips)) as axes:
        for row, bitmaps in enumerate(strips.values()):
            for column, bitmap in enumerate(bitmaps):
                extent = column - 0.45, column + 0.45, row + 0.45, row - 0.45
                axes.imshow(bitmap, "Greys", vmin=0, vmax=1, extent=extent, interpolation="none")
        axes.set(xlim=(-0.5, len(characters) - 0.5), ylim=(len(strips) - 0.5, -0.5))
        axes.set_xticks(range(len(characters)), characters)
        axes.set_yticks(range(len(strips)), list(strips))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        return _data_url(axes)


def agreement_plot(shares: np.ndarray, names: Sequence[str]) -> str:
    side = len(names) * _CELL_INCHES * (1.3 if len(names) <= 6 else 1.05)
    with _figure(side, side) as axes:
        _heat_map(axes, shares, names, names)
        if len(names) <= 20:  # more numbers would be a wall of digits
            _write_numbers(axes, shares, ".0%")
        else:
            scale = axes.inset_axes((1.02, 0, 0.02, 1))
            axes.figure.colorbar(axes.images[0], cax=scale, format=PercentFormatter(1))
        return _data_url(axes)


@contextmanager
def _figure(width: float, height: float) -> Iterator[Axes]:
    """Axes of that size in inches; the image grows around them to hold their labels."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height)).add_axes((0, 0, 1, 1))


def _colour(place: int) -> tuple[float, ...]:
    """Ten colours that are easy to tell apart, then hues a golden angle from one another."""
    if place < len(_COLOURS):
        return to_rgb(_COLOURS[place])
    return colorsys.hls_to_rgb(place * 0.381966 % 1, (0.28, 0.62)[place % 2], 0.85)


def _heat_map(
    axes: Axes,
    shares: np.ndarray,
    columns: Sequence[str],
    rows: Sequence[str],
    colours: str = "Blues",
    numbers: str = "",
) -> None:
    shares = np.asarray(shares, float)
    axes.imshow(shares, colours, vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.xaxis.tick_top()
    # Chinese is written downward; anything else that is too wide is turned on its side.
    tops = ["\n".join(text) if is_chinese([text]) else text for text in _labels(columns)]
    axes.set_xticks(range(len(columns)), tops, linespacing=1.05)
    for label, text in zip(axes.get_xticklabels(), tops, strict=True):
        if "\n" not in text and cell_len(text) > 2:
            label.set(rotation=90)
    axes.set_yticks(range(len(rows)), _labels(rows))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if numbers:
        _write_numbers(axes, shares, numbers)


def _write_numbers(axes: Axes, shares: np.ndarray, style: str) -> None:
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        text = format(share, style).removesuffix("%")
        axes.text(column, row, text, ha="center", va="center", size=8, c=colour, in_layout=False)


def _labels(texts: Sequence[str]) -> list[str]:
    """Shorten long names in the middle, since checkpoints and seeds differ at the end."""
    kept = _LABEL_CHARACTERS // 2
    return [
        printable(text if len(text) <= _LABEL_CHARACTERS else f"{text[:kept]}…{text[-kept:]}")
        for text in texts
    ]


def _data_url(axes: Axes) -> str:
    image = io.BytesIO()
    figure = cast(Figure, axes.figure)
    figure.savefig(image, format="svg", bbox_inches="tight", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
