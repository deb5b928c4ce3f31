"""The HTML report: one page that needs no other file and no network."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from simrec.metric_names import describe
from simrec.report import answer, figures, style
from simrec.report.results import Results, unit
from simrec.study.folder import Study, whole_file
from simrec.yaml_file import dump_yaml


def embed(plot: style.Plot, folder: Path) -> dict[str, str]:
    """Save a figure into `figures/` as PNG and SVG, and return what a page needs to show it."""
    (folder / "figures").mkdir(exist_ok=True)
    svg = base64.b64encode(style.save(plot.axes, folder / "figures" / plot.name)).decode()
    return {"name": plot.name, "caption": plot.caption, "svg": svg}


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


def write_report(study: Study) -> None:
    results = Results(study)
    with style.house_style():
        drawn = {draw.__name__: [embed(plot, study.folder) for plot in draw(results)] for draw in figures.ALL}
    render(
        "page.jinja",
        study.report_path,
        results=results,
        scenario=results.scenario,
        settings=dump_yaml(results.scenario),
        figures=drawn,
        looks=style.looks(results.arms),
        answer=answer,
        describe=describe,
        unit=unit,
    )
