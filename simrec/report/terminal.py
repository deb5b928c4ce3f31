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
from simrec.report.results import Results, each_point, own_metrics, scale, unit

MAX_WIDTH = 100
LEVELS, DIFFERENCES = 5, 3  # how many of the main metrics each table shows


def print_study(study: Study) -> None:
    """Print the main metrics, their paired differences and the answer, which comes last to stay in view."""
    console = Console(highlight=False)
    with own_metrics(study):
        parts = list(_parts(each_point(study)))
    for part in parts:
        console.print(part, width=min(console.width, MAX_WIDTH))
        console.print()
    console.print(_plain(f"Report: {study.report_path}"), soft_wrap=True)


def _plain(text: object, style: str = "") -> Text:
    """Text that neither rich nor the terminal will take for a command."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", str(text)).strip(), style)


def _parts(points: list[Results]) -> Iterator[RenderableType]:
    yield _plain(f"{points[0].scenario['name']}: {answer.design(points[0])}", "bold")
    for results in points:
        yield from [_plain(f"With {results.setting}", "bold underline")] * bool(results.setting)
        yield from _point(results)
    for notice in answer.notices(points[0]):
        yield Text(" ").join([_plain(notice.title, "bold yellow"), _plain(notice.text)])


def _point(results: Results) -> Iterator[RenderableType]:
    if results.main:
        yield _levels(results)
    if metrics := [metric for metric in results.main[:DIFFERENCES] if results.compared(metric)]:
        yield _differences(results, metrics)
    if contrasts := results.contrasts(results.primary):
        table = _table(["Contrast"], [describe(results.primary).label, "95% interval"])
        for name, it in contrasts.items():
            table.add_row(*map(_plain, (name, it, it.interval or "none")))
        yield table
    yield Text("\n").join([_plain(results.scenario["question"], "bold"), _plain(answer.headline(results))])
    if findings := answer.findings(results):
        lines = Table.grid(padding=(0, 2), pad_edge=True)
        lines.add_column(max_width=20, overflow="fold", style="bold")
        for arm, finding in findings.items():
            lines.add_row(_plain(arm), _plain(finding))
        yield lines
    yield from map(_plain, answer.robustness(results))


def _table(names: list[str], numbers: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in names:
        table.add_column(_plain(heading), max_width=20, overflow="fold")
    for heading in numbers:
        table.add_column(_plain(heading), justify="right", overflow="fold")
    return table


def _heading(metric: str) -> str:
    label, word = describe(metric).label, unit(metric).partition(" ")[0]
    needs_unit = scale(metric) == 1 and word.isalpha() and word not in label.lower()
    return f"{label} ({word})" if needs_unit else label


def _levels(results: Results) -> Table:
    metrics = results.main[:LEVELS]
    table = _table(["Arm"], [_heading(metric) for metric in metrics])
    for column in table.columns[1:]:
        column.max_width = 11  # the longest word in a label; headings wrap, so that names need not
    for arm in results.arms:
        cells = (
            results.rows[metric][arm].level if arm in results.rows[metric] else "-" for metric in metrics
        )
        table.add_row(_plain(arm), *map(_plain, cells))
    return table


def _differences(results: Results, metrics: list[str]) -> Table:
    table = _table(["Metric", "Arm"], [f"Minus {results.control}", "95% interval", "Verdict"])
    for metric in metrics:
        for number, (arm, row) in enumerate(results.compared(metric).items()):
            cells = arm, row.difference, row.difference.interval or "none", answer.outcome(row)
            table.add_row(_plain("" if number else describe(metric).label), *map(_plain, cells))
    return table
