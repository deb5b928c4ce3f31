import pytest

from simrec.data.importing import import_log, read_imported


@pytest.fixture
def import_text(tmp_path):
    """Import a text to out.parquet, and return the columns that hold values and the report."""

    def import_text(text, columns=None, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        report = import_log(tmp_path / name, tmp_path / "out.parquet", columns or {}, **options)
        log = read_imported(tmp_path / "out.parquet")
        return {name: values for name, values in log.events.to_pydict().items() if log.has(name)}, report

    return import_text
