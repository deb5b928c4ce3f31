"""The HTML report: one page that needs no other file and no network."""

import base64
from pathlib import Path

import jinja2

from simrec.metric_names import describe
from simrec.report import answer
from simrec.report.results import Results, unit
from simrec.study.folder import Study, whole_file
from simrec.yaml_file import dump_yaml


def report_path(study: Study) -> Path:
    return study.folder / "report.html"


def write_report(study: Study) -> None:
    """Write `report.html`, and each of its figures into `figures/` as PNG and SVG."""
    # Plotting takes a second or two to load, which a run without a report should not pay.
    from simrec.report import figures, style

    results, folder = Results(study), study.folder / "figures"
    folder.mkdir(exist_ok=True)

    def embed(plot: figures.Plot) -> dict[str, str]:
        svg = base64.b64encode(style.save(plot.axes, folder / plot.name)).decode()
        return {"name": plot.name, "caption": plot.caption, "svg": svg}

    with style.house_style():
        drawn = {draw.__name__: [embed(plot) for plot in draw(results)] for draw in figures.ALL}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("simrec.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.jinja").render(
        results=results,
        scenario=results.scenario,
        settings=dump_yaml(results.scenario),
        figures=drawn,
        looks=style.looks(results.arms),
        answer=answer,
        describe=describe,
        unit=unit,
    )
    with whole_file(report_path(study)) as path:
        path.write_text(page, encoding="utf-8")
