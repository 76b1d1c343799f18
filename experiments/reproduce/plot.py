"""A table's rows as points: what each gains in iBLEU against what it keeps of the meaning."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paralab.evaluation.page import COLOURS
from paralab.io import staged

from .results import Result
from .tables import Table

FOLDER = Path("docs/plots")


def file_of(spec: Table) -> Path:
    return FOLDER / f"{spec.name}.svg"


def draw(spec: Table, columns: Mapping[str, Mapping[str, Sequence[Result]]]) -> None:
    """A panel for each column. Rows are numbered, since their names would overlap."""
    columns = {title: rows for title, rows in columns.items() if rows} or columns
    figure = Figure((4 * len(columns) + 2.6, 4.6), layout="constrained")
    panels = figure.subplots(1, len(columns), squeeze=False)[0]
    points = {}
    for axes, (title, rows) in zip(panels, columns.items(), strict=True):
        places = {}
        for number, name in enumerate(spec.rows, start=1):
            if name in rows:
                scores = rows[name][0].scores
                at = places[number] = scores["ibleu"], scores["kept"]
                colour = COLOURS[1] if spec.plot and spec.plot in name else COLOURS[0]
                points[number] = axes.scatter(*at, 14, colour, label=f"{number} {name}", zorder=3)
        axes.set(title=title, xlabel="iBLEU", ylabel="meaning kept, by the judge (%)")
        axes.set_ylim(0, 106)
        axes.margins(x=0.08)
        axes.spines[["top", "right"]].set_visible(False)
        _number(axes, places)
    handles = [points[number] for number in sorted(points)]
    figure.legend(handles=handles, loc="outside right center", fontsize=8, frameon=False)
    small_and_steady = rc_context({"svg.fonttype": "none", "svg.hashsalt": "paralab"})
    with small_and_steady, staged(file_of(spec)) as draft:
        figure.savefig(draft, format="svg", metadata={"Date": None})


def _number(axes: Axes, places: Mapping[int, tuple[float, float]]) -> None:
    """Each on the side of its point that has the most room."""
    axes.autoscale_view()
    spots = {number: complex(*axes.transLimits.transform(at)) for number, at in places.items()}
    taken = list(spots.values())
    for number, spot in spots.items():
        sides = [spot + 0.035 * 1j ** (eighth / 2) for eighth in range(8)]
        side = max(sides, key=lambda at: -sum(abs(at - other + 1e-6) ** -2 for other in taken))
        taken.append(side)
        label = axes.text(side.real, side.imag, str(number), ha="center", va="center", size=8)
        label.set_transform(axes.transAxes)
