"""Any table imports to the same events however it is spelled, or stops with the cause."""

import gzip
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simrec.data.importing import import_log, read_imported
from simrec.data.importing.stored import FORMAT, FORMAT_KEY
from simrec.errors import InputError
from simrec.events import from_table, schema

LOG = """user_id,item_id,timestamp,played,liked
10,b,1801,0.5,false
9,b,7200,0.25,true
10,a,1,1,false
10,a,3602,0,false
9,a,1,0.75,false
"""
EVENTS = {
    "listener": [0, 1, 1, 1, 0],
    "session": [0, 0, 0, 1, 1],  # a gap of exactly 30 minutes stays in the session
    "time": [1, 1, 1801, 3602, 7200],
    "track": [0, 0, 1, 0, 1],
    "played": [0.75, 1, 0.5, 0, 0.25],
    "like": [False, False, False, False, True],
}


def timed(*times):
    return "user;item;time\n" + "".join(f"1;1;{time}\n" for time in times)


def test_output_has_the_event_schema_and_nothing_invented(import_text, tmp_path):
    events, report = import_text(LOG)
    log = read_imported(tmp_path / "out.parquet")
    assert events == EVENTS
    assert log.events.schema.equals(schema())
    assert from_table(log.events)["track"].tolist() == EVENTS["track"]
    assert log.listeners["original"].to_pylist() == ["9", "10"]
    assert log.tracks["original"].to_pylist() == ["a", "b"]
    assert log.friends is None
    assert report.lacks == ["organic", "duration", "dislike"]
    assert "listener=user_id" in "\n".join(report.lines())


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(LOG.replace(",", "\t").upper(), id="tabs, capitals"),
        pytest.param(LOG.replace(",", ";").replace(".", ","), id="semicolons, decimal commas"),
        pytest.param(LOG.replace(",", " | "), id="padded pipes"),
        pytest.param("\ufeff" + LOG.replace("\n", "\r\n"), id="Windows"),
        pytest.param("Plays, by user\n\n" + LOG.replace("\n", "\n\n,,,,\n"), id="title, blank rows"),
        pytest.param(LOG + LOG.splitlines()[0], id="repeated header"),
    ],
)
def test_spelling_of_the_file_does_not_matter(import_text, text):
    assert import_text(text)[0] == EVENTS


def test_line_break_in_a_quoted_cell(import_text):
    assert import_text('user,item,note\n1,a,"two\nlines"\n1,b,\n')[0]["track"] == [0, 1]


def test_gzip(import_text):
    assert import_text(gzip.compress(LOG.encode()), name="log.csv.gz")[0] == EVENTS


def test_names_and_paths_are_only_text(import_text, tmp_path):
    (tmp_path / "it's 1.csv").write_text("user,item\n1,1\n")  # what the name below matches as a glob
    text = LOG.replace("user_id", '"who\'s ""there""; --"')
    assert import_text(text, {"listener": 'who\'s "there"; --'}, name="it's [1].csv")[0] == EVENTS


def test_columns_of_a_file_without_header_go_by_number(import_text):
    numbers = {"listener": "1", "track": "2", "time": "3", "played": "4", "like": "5"}
    assert import_text(LOG.split("\n", 1)[1], numbers)[0] == EVENTS


def test_spellings_of_one_time_agree(import_text):
    spellings = ["2024-03-25T14:05:00Z", "2024-03-25 16:05:00+02:00", "2024/3/25 14:05", "25.03.2024 14:05"]
    spellings += ["March 25th, 2024 2:05 PM", "25-Mar-24 14:05:00", "Mon, 25 Mar 2024 15:05:00 +0100"]
    expected = datetime(2024, 3, 25, 14, 5, tzinfo=UTC).timestamp()
    assert import_text(timed(*spellings))[0]["time"] == [expected] * len(spellings)


@pytest.mark.parametrize(
    ("times", "date_format"),
    [
        (["01/02/2024", "25/02/2024"], None),
        (["02/01/2024", "02/25/2024"], None),
        (["20240201"], None),
        (["1706745600000"], None),
        (["45323"], "excel"),
        (["01/02/2024"], "%d/%m/%Y"),
    ],
)
def test_first_of_february(import_text, times, date_format):
    events, _ = import_text(timed(*times), date_format=date_format)
    assert events["time"][0] == datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert "session" not in events  # whole days say nothing about sessions


def test_date_and_clock_in_two_columns(import_text):
    assert import_text("user,item,date,time\n1,1,1970-01-02,01:00\n")[0]["time"] == [25 * 3600]


def test_sessions_of_the_log_are_kept(import_text):
    events, _ = import_text("user,item,time,session\n1,1,1,z\n1,1,2,a\n2,1,3,a\n1,1,9000,a\n")
    assert events["session"] == [0, 1, 0, 1]


def test_time_played_becomes_a_fraction(import_text):
    events, _ = import_text("user,item,ms_played,duration_ms\n1,1,50000,200000\n1,2,5,0\n1,3,NA,1000\n")
    assert events["played"] == [0.25, None, None]
    assert events["duration"] == [200, None, 1]


def test_every_dropped_row_is_reported(import_text):
    events, report = import_text(LOG + ",a,1,1,no\n1,,1,1,no\n1,a,,1,no\n1,a,soon,1,no\n1,a,1,1,no,x\n1,a\n")
    assert events == EVENTS
    assert (report.files[0].read, report.files[0].used) == (11, 5)
    assert report.files[0].dropped == {
        "too many columns, first on line 11": 1,
        "missing columns, first on line 12": 1,
        "no listener": 1,
        "no track": 1,
        "no time": 1,
        "unreadable time, such as 'soon'": 1,
    }


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (timed("01/02/2024", "03/04/2024"), {}, "'time'.*'01/02/2024' is ambiguous.*--date-format"),
        (timed("25/02/2024", "02/25/2024"), {}, "mixes date orders"),
        (timed("Tuesday"), {}, "unreadable time, such as 'Tuesday'.*--date-format"),
        (timed("45323.5"), {}, "spreadsheet"),
        ("user;item;duration_ms\n1;1;201.000\n", {}, "'201.000'.*decimals or thousands"),
        (timed("1,234"), {}, "'1,234'.*decimals or thousands"),
        ("who,item,time\n1,1,1\n", {}, "no listener column.*who.*--column listener="),
        ("user,what\n1,1\n", {}, "no track column"),
        ("user,item,item\n1,1,2\n", {}, "2 columns named 'item'"),
        ("user,item,played\n1,1,80\n", {}, "played_percent"),
        ('user,item\n1,"open\n2,b\n', {}, "line 2"),
        ("user,item\n1,Björk\n".encode("latin-1"), {}, "UTF-8"),
        (LOG.encode("utf-16"), {}, "UTF-8"),
        (b"PAR1 cut short", {}, "log.csv"),
        ("user,item\n", {}, "no usable rows"),
        ("", {}, "empty"),
        (LOG, {"listener": "person"}, "no column 'person'"),
        (LOG, {"listner": "user_id"}, "Did you mean 'listener'"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_nothing(import_text, tmp_path, text, columns, message):
    with pytest.raises(InputError, match=message):
        import_text(text, columns)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


@pytest.mark.parametrize("name", ["out.parquet", "out.friends.parquet"])
def test_nothing_is_overwritten(import_text, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        import_text(LOG)
    assert (tmp_path / name).read_text() == "mine"


def test_failure_at_the_last_step_leaves_nothing(import_text, tmp_path, monkeypatch):
    rename = Path.rename

    def fail_on_events(path, place):
        if place.name == "out.parquet":
            raise OSError("No space left on device")
        return rename(path, place)

    monkeypatch.setattr(Path, "rename", fail_on_events)
    with pytest.raises(InputError, match="No space"):
        import_text(LOG)
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_an_imported_log_imports_to_itself(import_text, tmp_path):
    import_text(LOG)
    import_log(tmp_path / "out.parquet", tmp_path / "again.parquet")
    assert read_imported(tmp_path / "again.parquet").events == read_imported(tmp_path / "out.parquet").events


def test_reading_refuses_other_files(tmp_path):
    (tmp_path / "text").write_text(LOG)
    pq.write_table(pa.table({"uid": [1]}), tmp_path / "other")
    pq.write_table(schema().with_metadata({FORMAT_KEY: str(FORMAT + 1)}).empty_table(), tmp_path / "newer")
    causes = {"text": "not an imported", "other": "not an imported", "newer": "Upgrade", "gone": "no file"}
    for name, message in causes.items():
        with pytest.raises(InputError, match=message):
            read_imported(tmp_path / name)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "shift_jis"])
def test_encoding_is_given_and_never_guessed(import_text, tmp_path, encoding):
    title = "海" if encoding == "shift_jis" else "Café €"
    text = f"user,title\n1,{title}\n".encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        import_text(text)
    import_text(text, encoding=encoding)
    assert read_imported(tmp_path / "out.parquet").tracks["original"].to_pylist() == [title]


def test_suffix_in_capitals(import_text):
    assert import_text(gzip.compress(LOG.encode()), name="LOG.CSV.GZ")[0] == EVENTS


def test_a_listener_named_like_a_column_number_is_no_header(import_text):
    events, _ = import_text("1,2\n1,3\n2,2\n", {"listener": "1", "track": "2"})
    assert events["listener"] == [0, 0, 1]


STRAY_QUOTES = 'user,title,time\n1,"Dune,1\n1,Reed,2\n1,Remix 7",3\n1,Fern,4\n'


def test_two_stray_quotes_do_not_swallow_the_rows_between(import_text):
    with pytest.raises(InputError, match=r"Dune.*--no-quotes"):
        import_text(STRAY_QUOTES)
    assert import_text(STRAY_QUOTES, quotes=False)[0]["time"] == [1, 2, 3, 4]


def test_rows_swallowed_by_a_row_that_is_then_dropped_stop_the_import(import_text):
    with pytest.raises(InputError, match="--no-quotes"):
        import_text('user,title,time\n1,"Dune,1\n1,Reed,2\n1,Remix,7"\n1,Fern,4\n1,Moss,5\n')


def test_a_cell_that_only_looks_like_rows_is_kept_with_quotes(import_text):
    assert import_text(STRAY_QUOTES, quotes=True)[0]["time"] == [3, 4]


LINES = [
    "1,a,5",
    "2,b,6",
    "",
    "  ",
    ",,",
    "1,a",
    "1,a,5,6,7",
    ",a,5",
    "1,a,?",
    '1,"a\nb",7',
    "user,item,time",
]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(lines=st.lists(st.sampled_from(LINES), max_size=8), ending=st.sampled_from(["\n", "\r\n", "\r"]))
def test_every_line_is_used_or_counted(tmp_path_factory, lines, ending):
    folder = tmp_path_factory.mktemp("lines")
    text = "\n".join(["user,item,time", *["3,c,9"] * 8, *lines]) + "\n"
    (folder / "log.csv").write_bytes(text.replace("\n", ending).encode())
    file = import_log(folder / "log.csv", folder / "out.parquet").files[0]
    assert 1 + file.read + file.continued == text.count("\n")
    assert file.used == len(read_imported(folder / "out.parquet").events)


def test_a_broken_line_of_json_is_counted(import_text):
    text = '{"user": {"id": 1}, "item": "a"}\n{"user": {"id"\n\n[3]\n{"item": "b", "user": {"id": 2}}\n'
    events, report = import_text(text, name="log.jsonl")
    assert events["listener"] == [0, 1]
    assert report.files[0].dropped == {"not a valid JSON record": 2, "blank": 1}


def test_a_cut_json_array_stops(import_text):
    with pytest.raises(InputError, match=r"log\.json is not valid JSON"):
        import_text('[{"user": 1, "item": 2}, {"user": 1, "it', name="log.json")


def test_unused_columns_are_named(import_text):
    _, report = import_text("user,item,mood,,year,liked\n1,a,calm,x,1999,\n")
    assert sorted(report.files[0].unused) == ["liked", "mood", "number 4", "year"]


def test_the_report_holds_no_terminal_escapes(import_text):
    _, report = import_text("user,item,liked,\x1b[31mred\n1,a,\x9b2J\x07,1\n1,b,1,1\n")
    text = " ".join(report.lines())
    assert text.isprintable()
    assert r"\x1b[31mred" in text


def test_a_log_of_one_listener_needs_saying_if_a_column_could_be_the_listener(import_text):
    text = "member,artist,title\nx,A,B\ny,A,C\n"
    with pytest.raises(InputError, match="--one-listener"):
        import_text(text)
    assert import_text(text, one_listener=True)[0]["listener"] == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "--encoding klingon"),
        ({"encoding": "hex"}, "--encoding hex"),
        ({"decimal": ";"}, "--decimal"),
        ({"zones": {"BST": "1"}}, "--zone"),
        ({"rating_scale": (5, 1)}, "--rating-scale"),
        ({"clock_format": "hhm"}, "Did you mean 'hhmm'"),
    ],
)
def test_a_bad_option_is_named(import_text, options, message):
    with pytest.raises(InputError, match=message):
        import_text(LOG, **options)


@pytest.mark.parametrize("last", [1, 3, 9])
def test_only_the_last_events_can_be_read(import_text, tmp_path, last):
    import_text(LOG)
    path = tmp_path / "out.parquet"
    pq.write_table(pq.read_table(path), path, row_group_size=2)
    assert read_imported(path, last_events=last).events["time"].to_pylist() == EVENTS["time"][-last:]


def test_parquet_with_nan_for_an_id_and_time_spans_for_durations(tmp_path):
    columns = {"user": [1, 1], "item": [7.0, float("nan")], "duration": [timedelta(seconds=190)] * 2}
    pq.write_table(pa.table(columns), tmp_path / "log.parquet")
    report = import_log(tmp_path / "log.parquet", tmp_path / "out.parquet")
    assert report.files[0].dropped == {"no track": 1}
    assert read_imported(tmp_path / "out.parquet").events["duration"].to_pylist() == [190]
