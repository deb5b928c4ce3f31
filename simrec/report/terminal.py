"""What a run prints when it ends."""

import re
from collections.abc import Iterator

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from simrec.analysis.study import Study
from simrec.plugins.metric_names import describe
from simrec.report import answer
from simrec.report.estimates import Estimate, unit
from simrec.report.notices import notices
from simrec.report.results import Results, each_point, own_metrics

MAX_WIDTH = 100
NAME_WIDTH = 20
LEVEL_WIDTH = 11  # the longest word in a label; headings wrap, so that names need not
METRICS_WITH_LEVELS = 5
METRICS_WITH_DIFFERENCES = 3


def print_study(study: Study) -> None:
    """Print the main metrics, their paired differences and the answer, which comes last to stay in view."""
    console = Console(highlight=False)
    with own_metrics(study):
        parts = list(_study_parts(each_point(study)))
    for part in parts:
        console.print(part, width=min(console.width, MAX_WIDTH))
        console.print()
    console.print(_plain(f"Report: {study.report_path}"), soft_wrap=True)


def _plain(text: object, style: str = "") -> Text:
    """Make text that neither rich nor the terminal will take for a command."""
    printable = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text))
    return Text(printable.strip(), style)


def _study_parts(points: list[Results]) -> Iterator[RenderableType]:
    first = points[0]
    yield _plain(f"{first.scenario['name']}: {answer.study_size(first)}", "bold")
    for results in points:
        if results.swept:
            yield _plain(f"With {results.swept_label}", "bold underline")
        yield from _point_parts(results)
    for notice in notices(first):
        title = _plain(notice.title, "bold yellow")
        yield Text.assemble(title, " ", _plain(notice.text))


def _point_parts(results: Results) -> Iterator[RenderableType]:
    if results.main:
        yield from _levels(results)
    compared = [metric for metric in results.main[:METRICS_WITH_DIFFERENCES] if results.compared(metric)]
    if compared:
        yield _differences(results, compared)
    if results.contrasts(results.primary):
        yield _contrasts(results)
    question = _plain(results.scenario["question"], "bold")
    yield Text.assemble(question, "\n", _plain(answer.headline(results)))
    if findings := answer.findings(results):
        yield _findings(findings)
    for sentence in answer.robustness(results):
        yield _plain(sentence)


def _table(names: list[str], numbers: list[str], number_width: int | None = None) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(_plain(heading), max_width=NAME_WIDTH, overflow="fold")
    for heading in numbers:
        table.add_column(_plain(heading), max_width=number_width, justify="right", overflow="fold")
    return table


def _add_row(table: Table, *cells: object) -> None:
    table.add_row(*map(_plain, cells))


def _heading(metric: str) -> str:
    label = describe(metric).label
    short_unit, _, _ = unit(metric).partition(" per ")
    needs_unit = short_unit[:1].isalpha() and short_unit not in label.lower()
    return f"{label} ({short_unit})" if needs_unit else label


def _levels(results: Results) -> Iterator[RenderableType]:
    """Yield the table of levels, and then a remark for the metrics of which some seeds are missing."""
    metrics = results.main[:METRICS_WITH_LEVELS]
    columns = []
    labels_by_remark: dict[str, list[str]] = {}
    for metric in metrics:
        levels, remark = results.levels(metric)
        columns.append(levels)
        if remark:
            labels_by_remark.setdefault(remark, []).append(describe(metric).label)
    table = _table(["Arm"], [_heading(metric) for metric in metrics], number_width=LEVEL_WIDTH)
    for arm in results.arms:
        _add_row(table, arm, *(levels.get(arm, "-") for levels in columns))
    yield table
    for remark, labels in labels_by_remark.items():
        is_about_all = len(labels) == len(metrics)
        yield _plain(remark if is_about_all else f"{answer.listed(labels)}: {remark}")


def _interval_cell(estimate: Estimate) -> str:
    if estimate.is_tied:
        return f"{estimate.interval or 'none'} (tied)"
    return estimate.interval or "none"


def _differences(results: Results, metrics: list[str]) -> Table:
    table = _table(["Metric", "Arm"], [f"Minus {results.control}", "95% interval", "Verdict"])
    for metric in metrics:
        label = describe(metric).label
        for arm, row in results.compared(metric).items():
            name = answer.with_seeds(arm, row.difference)
            _add_row(table, label, name, row.difference, _interval_cell(row.difference), answer.outcome(row))
            label = ""
    return table


def _contrasts(results: Results) -> Table:
    table = _table(["Contrast"], [describe(results.primary).label, "95% interval"])
    for name, difference in results.contrasts(results.primary).items():
        _add_row(table, answer.with_seeds(name, difference), difference, _interval_cell(difference))
    return table


def _findings(findings: dict[str, str]) -> Table:
    grid = Table.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(max_width=NAME_WIDTH, overflow="fold", style="bold")
    for arm, finding in findings.items():
        _add_row(grid, arm, finding)
    return grid
