"""The HTML report: one page that needs no other file and no network."""

import base64
import hashlib
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from simrec.analysis.study import Study
from simrec.errors import InputError
from simrec.metrics.close_ups import FAMES, GENRES
from simrec.plugins.metric_names import GROUPS, describe
from simrec.report import across, answer, figures, kinds, style
from simrec.report.results import Results, each_point, own_metrics, unit
from simrec.scenario.reading import read_figure
from simrec.storage.files import whole_file
from simrec.storage.yaml_file import dump_yaml

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS_DRAWN = 4  # of a sweep get the figures that the scenario asks for
MAP_STEPS = 60  # of the slider; a longer study has several days to a step


def embed(plot: style.Plot, folder: Path) -> dict[str, str]:
    """Save a figure into `figures/` as PNG and SVG, and return what a page needs to show it."""
    stem = folder / "figures" / re.sub(r"\W", "_", plot.name)[:100]
    return {
        "name": plot.name,
        "caption": plot.caption,
        "svg": base64.b64encode(style.save(plot.axes, stem)).decode(),
    }


def render(template: str, path: Path, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("simrec.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with whole_file(path) as draft:
        draft.write_text(templates.get_template(template).render(**values), encoding="utf-8")


def plot(study: Study, kind: str, metric: str, point: int = 0, **more: Any) -> "Figure":
    """One figure of a study, as a scenario's `figures` would ask for it. In a notebook it shows itself."""
    with own_metrics(study), style.house_style():
        figure = read_figure({"kind": kind, "metric": metric, **more}).model_dump()
        if not 0 <= point < len(points := each_point(study)):
            raise InputError(f"This study's points are 0 to {len(points) - 1}, not {point}.")
        for drawn in across.sweep(points, metric) if kind == "sweep" else kinds.asked(points[point], figure):
            return style.figure_of(drawn.axes)
    raise InputError(
        f"This study has no values of {metric} for the figure '{kind}'. More days or arms may give some."
    )


def write_report(study: Study) -> None:
    with own_metrics(study):
        points = each_point(study)
        script = resources.files("simrec.report").joinpath("map.js").read_text(encoding="utf-8")
        with style.house_style():
            drawn = _draw(points)
        render(
            "page.jinja",
            study.report_path,
            points=points,
            results=points[0],
            scenario=points[0].scenario,
            settings=dump_yaml(points[0].scenario),
            figures=drawn,
            map=_map(points[0]),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            looks=style.looks(points[0].arms),
            groups=GROUPS,
            answer=answer,
            describe=describe,
            unit=unit,
        )


def _draw(points: list[Results]) -> dict[str, list[dict[str, str]]]:
    """Each section's figures. One that the scenario asked for is not shown again further down."""
    first, shown = points[0], set[str]()

    def section(plots: Iterable[style.Plot], results: Results | None = None) -> list[dict[str, str]]:
        found = []
        for it in plots:
            if results and results.setting:
                it.axes.set_title(style.wrapped(results.setting), loc="left", fontsize=10, color=style.GREY)
                it = it._replace(name=f"{it.name}_point_{results.point}")
            if it.name not in shown:
                shown.add(it.name)
                found.append(embed(it, first.study.folder))
        return found

    drawn = {"asked": section(across.robustness(first), first)}
    for figure in [{"kind": "sweep", "metric": first.primary}, *first.scenario["figures"]]:
        if figure["kind"] == "sweep":
            drawn["asked"] += section(across.sweep(points, figure["metric"]))
        for results in points[:POINTS_DRAWN] if figure["kind"] != "sweep" else ():
            drawn["asked"] += section(kinds.asked(results, figure), results)
    return drawn | {draw.__name__: section(draw(first), first) for draw in figures.ALL}


def _map(results: Results) -> dict[str, Any]:
    """For each arm, recommended plays [steps, fames, genres]."""
    table = results.study.map
    if not len(table):
        return {}
    days = int(table["day"].max()) + 1
    stride, genres = -(-days // MAP_STEPS), min(int(table["genre"].max()) + 1, GENRES)
    arms = []
    for arm, look in style.looks(results.arms).items():
        if len(rows := table[table["arm"] == arm]):
            plays = np.zeros((-(-days // stride), FAMES + 1, genres), int)
            np.add.at(plays, (rows["day"] // stride, rows["fame"], rows["genre"]), rows["plays"])
            arms.append({"name": arm, "colour": look.color, "plays": plays.tolist()})
    return {"stride": stride, "days": days, "arms": arms}
