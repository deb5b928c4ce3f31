"""How figures look, and how they are saved."""

import itertools
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from simrec.storage.files import whole_file

INK, GREY, FAINT = "#22262b", "#666e78", "#e6e9ed"
# The control is near black. Then come Okabe and Ito's colours, and then some of Paul Tol's. No dozen
# colours suit all eyes, so each arm also has its own marker, and the later ones a broken line.
COLOURS = (
    *("#3a3f45", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#882255", "#999933", "#332288", "#44aa99", "#999999"),
)
MARKERS = "osD^vPX<>p*hd"  # one more than the colours, so that no pair comes round again
LINES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)))
WIDTH = 5.0  # inches; one panel to a figure, so that it can be read on a phone
# For names in scripts that the first fonts lack. On the page the browser finds its own.
WIDE_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI")


class Plot(NamedTuple):
    name: str  # of its files
    axes: Axes
    caption: str


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: Any


def looks(arms: list[str]) -> dict[str, Look]:
    """Each arm's look, from its place in the scenario, so that it is the same in every figure."""
    lines = (line for line in itertools.cycle(LINES) for _ in range(6))
    return dict(zip(arms, map(Look, itertools.cycle(COLOURS), itertools.cycle(MARKERS), lines), strict=False))


@contextmanager
def house_style() -> Iterator[None]:
    """Neither reads nor changes the user's matplotlib settings."""
    settings = {
        "font.family": ["sans-serif", "DejaVu Sans", *sorted(set(WIDE_FONTS) & set(get_font_names()))],
        "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
        "font.size": 10.5,
        "text.parse_math": False,  # an arm may be called $x$
        "svg.fonttype": "none",
        "svg.hashsalt": "simrec",
        "axes.formatter.useoffset": False,
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
        **dict.fromkeys(("text.color", "ytick.labelcolor"), INK),
        **dict.fromkeys(("axes.labelcolor", "xtick.color"), GREY),
        "grid.color": FAINT,
    }
    with (
        matplotlib.style.context(["default", sns.axes_style("whitegrid"), settings]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def short(name: str) -> str:
    return textwrap.fill(name, 20)


def wrapped(title: str) -> str:
    return textwrap.fill(title, 52)


def figure_of(axes: Axes) -> Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def canvas(title: str, xlabel: str, ylabel: str = "", height: float = 3.1) -> Axes:
    # A bare Figure, unlike pyplot's, needs no display and is registered nowhere.
    figure = Figure((WIDTH, height), layout="constrained")
    figure.suptitle(wrapped(title), x=0.012, ha="left", fontsize=12, fontweight="bold")
    axes = figure.subplots()
    axes.set(xlabel=textwrap.fill(xlabel, 48), ylabel=textwrap.fill(ylabel, 32))
    axes.locator_params(nbins=5)
    return axes


def arm_rows(title: str, xlabel: str, arms: list[str], row: float = 0.3) -> Axes:
    """A canvas with a row for each arm, at y = 0, 1, ... from the top."""
    labels = [short(arm) for arm in arms]
    lines = max(label.count("\n") for label in labels)
    axes = canvas(
        title, xlabel, height=1.1 + len(arms) * (row + 0.15 * lines) + 0.2 * wrapped(title).count("\n")
    )
    axes.set_yticks(range(len(arms)), labels)
    axes.set_ylim(len(arms) - 0.4, -0.6)
    axes.grid(False, axis="y")
    return axes


def legend(axes: Axes, entries: list[tuple[str, Artist]]) -> None:
    """A key under the plot. The figure grows to hold it."""
    figure = figure_of(axes)
    labels, handles = [short(name) for name, _ in entries], [handle for _, handle in entries]
    widest = max(len(line) for label in labels for line in label.splitlines())
    rows = -(-len(labels) // (62 // (widest + 6)))
    key = {"frameon": False, "fontsize": 10, "columnspacing": 1.2, "handletextpad": 0.5}
    drawn = figure.legend(handles, labels, loc="outside lower center", ncols=-(-len(labels) // rows), **key)
    figure.set_figheight(figure.get_figheight() + drawn.get_window_extent().height / figure.dpi)


def save(axes: Axes, stem: Path) -> bytes:
    """Write the figure as SVG and PNG, and return the SVG."""
    figure = figure_of(axes)
    # Laying it out once, and not again for each format, saves a third of the time.
    layout = figure.get_layout_engine()
    assert layout is not None
    layout.execute(figure)
    figure.set_layout_engine(None)
    with whole_file(stem.with_suffix(".png")) as path:
        figure.savefig(path, format="png", dpi=200, pil_kwargs={"compress_level": 3})
    with whole_file(stem.with_suffix(".svg")) as path:
        figure.savefig(path, format="svg", metadata={"Date": None})
        return path.read_bytes()
