"""A table's rows as points: what each gains in BLEU against what it pays in self-BLEU."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paralab.evaluation.page import COLOURS, COPY
from paralab.evaluation.protocols import get_protocol
from paralab.io import staged

from .results import Result
from .tables import Table

FOLDER = Path("docs/plots")


def file_of(spec: Table) -> Path:
    return FOLDER / f"{spec.name}.svg"


def draw(spec: Table, columns: Mapping[str, Mapping[str, Sequence[Result]]]) -> None:
    """A panel for each column. Rows are numbered, since their names would overlap."""
    columns = {title: rows for title, rows in columns.items() if rows} or columns
    figure = Figure((4 * len(columns) + 2.6, 4.2), layout="constrained")
    panels = figure.subplots(1, len(columns), squeeze=False)[0]
    points = {}
    for axes, (title, rows) in zip(panels, columns.items(), strict=True):
        places = {}
        for number, name in enumerate(spec.rows, start=1):
            if name in rows:
                scores = rows[name][0].scores
                at = places[number] = scores["self_bleu"], scores["bleu"]
                colour = COLOURS[1] if spec.plot and spec.plot in name else COLOURS[0]
                points[number] = axes.scatter(*at, 14, colour, label=f"{number} {name}", zorder=3)
        _number(axes, places)
        axes.set(title=title, xlabel="self-BLEU", ylabel="BLEU", xlim=(0, 108), ylim=(0, 50))
        axes.spines[["top", "right"]].set_visible(False)
        _equal_ibleu(axes, get_protocol(spec.protocol).ibleu_weight)
    handles = [points[number] for number in sorted(points)]
    figure.legend(handles=handles, loc="outside right center", fontsize=8, frameon=False)
    small_and_steady = rc_context({"svg.fonttype": "none", "svg.hashsalt": "paralab"})
    with small_and_steady, staged(file_of(spec)) as draft:
        figure.savefig(draft, format="svg", metadata={"Date": None})


def _number(axes: Axes, places: Mapping[int, tuple[float, float]]) -> None:
    """Each on the side of its point that has the most room. A unit of BLEU is twice as long."""
    taken = [complex(x, 2 * y) for x, y in places.values()]
    for number, (x, y) in places.items():
        sides = [complex(x, 2 * y) + 4 * 1j ** (eighth / 2) for eighth in range(8)]
        side = max(sides, key=lambda at: -sum(abs(at - other + 1e-6) ** -2 for other in taken))
        taken.append(side)
        axes.text(side.real, side.imag / 2, str(number), ha="center", va="center", size=8)


def _equal_ibleu(axes: Axes, weight: float) -> None:
    for ibleu in range(0, 20, 5):
        start = 0, ibleu / weight
        axes.axline(start, slope=(1 - weight) / weight, color=COPY, linewidth=0.5, linestyle=":")
        axes.annotate(
            f"iBLEU {ibleu}", start, (3, 8), textcoords="offset points", color=COPY, size=7
        )
