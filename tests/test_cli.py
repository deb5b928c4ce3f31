import subprocess
import sys

import pytest

from simrec import cli
from simrec.scenario_file import read_scenario


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["simrec", *arguments])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, " ".join(" ".join(capsys.readouterr()).split())

    monkeypatch.chdir(tmp_path)
    return call


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "arms: {a: {agent: als}}\nworld:\n  listners: 5",
            "line 3: world.listners: unknown key. Did you mean 'listeners'?",
        ),
        (
            "arms: {a: {agent: sonna}}",
            "line 1: arms.a.agent: there is no agent 'sonna'. Did you mean 'sona'?",
        ),
        (
            "arms: {a: {agent: als, settings: {factor: 3}}}",
            "arms.a.settings.factor: unknown key. Did you mean 'factors'?",
        ),
        ("arms: {a: {agent: mobius, settings: {bad_cases: activ}}}", "Did you mean 'active'?"),
        ("days: -1\narms: {a: {agent: als}}", "line 1: days: should be greater than or equal to 1, not '-1'"),
        ("arms: {a: {agent: als}}\nworld: {drift: .nan}", "line 2: world.drift"),
        ("days: 1\ndays: 2", "line 2: 'days' is given twice"),
        ("arms:\n\ta: {agent: als}", "line 2: not valid YAML: a tab"),
        ("days: 1", "arms: is missing"),
        ("listeners: 5", "Did you mean 'world.listeners'?"),
        ("world: {listeners: 1.000}", "could be read two ways"),
        ("format: 2\narms: {a: {agent: als}}", "reads format 1, not 2"),
        ("arms: {a: {agent: als}}\nservice: {train_every: 10}", "such as 10m or 24h"),
        ("arms: !!python/object/apply:os.getcwd []", "arms: should be a group of settings"),
    ],
)
def test_a_bad_scenario_is_explained_before_any_work(command, tmp_path, text, said):
    (tmp_path / "my.yaml").write_text(text)
    status, output = command("run", "my.yaml")
    assert status == 2
    assert output.startswith("Error: my.yaml")
    assert said in output
    assert not (tmp_path / "runs").exists()


def test_a_quick_run_says_that_it_is_a_preview_and_can_be_redrawn(command, tmp_path):
    (tmp_path / "my.yaml").write_text("days: 1\narms: {a: {agent: random}}")
    status, output = command("run", "my.yaml", "--quick", "--set", "world.listeners=20", "--workers", "1")
    assert status == 0
    assert "only a preview" in output
    assert "20 listeners" in output
    (tmp_path / "runs/my-1/report.html").unlink()
    assert command("report", "runs/my-1")[0] == 0
    assert "only a preview" in (tmp_path / "runs/my-1/report.html").read_text()


def test_list_names_scenarios_and_agents(command):
    assert {"fresh_tracks", "sona"} <= set(command("list")[1].split())


def test_a_log_goes_from_import_to_evaluate(command, tmp_path):
    rows = [f"u{i % 7},t{i * i % 31},{1000 * i}" for i in range(400)]
    (tmp_path / "log.csv").write_text("\n".join(["who,track,timestamp", *rows]))
    assert command("import", "log.csv", "--out", "log.parquet", "--column", "listener=who")[0] == 0
    status, output = command("evaluate", "log.parquet", "--agent", "popular", "random", "--workers", "1")
    assert status == 0
    assert {"popular", "random", "recall"} <= set(output.split())


def test_importing_simrec_loads_no_torch_and_no_plotting():
    check = "import sys, simrec.cli; print({'torch', 'matplotlib', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", check], capture_output=True, text=True).stdout == "set()\n"


def test_what_is_typed_outlasts_quick_and_stays_as_typed(command, tmp_path):
    (tmp_path / "my.yaml").write_text("days: 1\narms: {a: {agent: random, pipeline: {budget: 2}}}")
    typed = ["--set", "world.tracks=3000", "--set", "question=Is it #1: or not?"]
    assert command("run", "my.yaml", "--quick", "--seeds", "1", "--out", "run", *typed)[0] == 0
    scenario = read_scenario(tmp_path / "run/scenario.yaml")
    assert (scenario.world.tracks, scenario.world.releases_per_day) == (3000, 3)
    assert (scenario.question, scenario.pipeline_of("a").budget) == ("Is it #1: or not?", 0.3)
