import csv

import pytest

import simrec
from simrec.report.answer import findings, headline
from simrec.report.results import Results
from simrec.report.terminal import print_study

NAMES = ["=1+1", "<script>x</script>", "$x^$ [red]", "../x"]


@pytest.fixture(scope="module")
def study(tiny, tmp_path_factory):
    arms = {
        name: {"agent": agent}
        for name, agent in zip(NAMES, ("random", "oracle", "random", "radio"), strict=True)
    }
    content = tiny(arms=arms, seeds=5, question="Is <b>this</b> text?")
    return simrec.run(content, tmp_path_factory.mktemp("report") / "run", workers=1, progress=False)


def test_the_page_opens_with_the_question_and_the_answer(study):
    body = study.report_path.read_text().split("<body>")[1]
    assert (
        body.index("Is &lt;b&gt;this&lt;/b&gt; text?")
        < body.index("True utility, compared")
        < body.index("<img")
    )
    assert "<script" not in body
    assert "http" not in body.replace("data:image", "").split("base64")[0]


def test_the_answer_claims_only_what_the_verdicts_support(study):
    results = Results(study)
    assert "higher under <script>x</script>" in headline(results)
    assert "practically the same under $x^$ [red]" in headline(results)
    assert findings(results)["=1+1"].endswith("This is the control.")


def test_each_figure_is_saved_in_both_formats(study):
    png, svg = (
        {path.stem for path in (study.folder / "figures").glob(f"*.{kind}")} for kind in ("png", "svg")
    )
    assert png == svg >= {"difference_true_utility", "trend_true_utility", "releases_by_age"}


def test_names_stay_text_in_tables_paths_and_the_terminal(study, capsys):
    with (study.folder / "summary.csv").open() as file:
        assert next(csv.DictReader(file))["arm"] == "'=1+1"
    assert list(simrec.load(study.folder).summary["arm"][:4]) == NAMES
    assert len(list((study.folder / "events").iterdir())) == 4
    print_study(study)
    assert "$x^$ [red]" in capsys.readouterr().out
