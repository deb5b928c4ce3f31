"""The command passes its options to the import."""

from typer.testing import CliRunner

from simrec.cli import app
from simrec.data.importing import read_imported


def test_options_reach_the_import(tmp_path):
    text = 'title;played_at;duration;rating\n"Café;02/01/1970 01:00 CET;1.500;6\n'
    (tmp_path / "log.csv").write_bytes(text.encode("cp1252"))
    options = ["--one-listener", "--no-quotes", "--encoding", "cp1252", "--decimal", ","]
    options += ["--rating-scale", "1:7", "--zone", "CET=+01:00", "--date-format", "%d/%m/%Y %H:%M %Z"]
    out = tmp_path / "out.parquet"
    result = CliRunner().invoke(app, ["import", str(tmp_path / "log.csv"), "--out", str(out), *options])
    assert result.exit_code == 0, result.exception
    log = read_imported(out)
    event = log.events.select(["time", "duration", "like"]).to_pylist()
    assert event == [{"time": 86400, "duration": 1500, "like": True}]
    assert log.tracks["original"].to_pylist() == ['"Café']
