"""A column's meaning is checked against its values: the result is right, or the import stops and says why."""

import unicodedata
from datetime import datetime

import numpy as np
import pytest

from simrec.data.importing import read_imported
from simrec.data.skip_flags import NOT_SKIPPED, SKIPPED, measured
from simrec.errors import InputError
from simrec.events import enjoyed, from_table


def log(**columns):
    """Return a log of one listener, with a track for each row and these columns."""
    rows = [["user", "item", *columns]]
    for number, cells in enumerate(zip(*columns.values(), strict=True)):
        rows.append(["ada", f"t{number}", *map(str, cells)])
    return "".join(";".join(row) + "\n" for row in rows)


def utc(text):
    return datetime.fromisoformat(text + "+00:00").timestamp()


@pytest.mark.parametrize(
    ("columns", "seconds"),
    [
        ({"duration": [190000, 250000]}, [190, 250]),
        ({"duration": ["3:10", "1:00:10", "0:04:10.5"]}, [190, 3610, 250.5]),
        ({"duration": ["PT3M10S", "4m 10s", "200000 ms"]}, [190, 250, 200]),
        ({"duration_ms": ["3:10", "250000"]}, [190, 250]),
        ({"duration": ["1.500", "190,5"]}, [1500, 190.5]),
        ({"duration": ["1.500", "190"], "played": ["0,5", "1"]}, [1500, 190]),
        ({"duration": ["1,500", "190"], "played": ["0.5", "1"]}, [1500, 190]),
        ({"duration": ["1\u202f500,5", "1'200", "\uff11\uff19\uff10"]}, [1500.5, 1200, 190]),
        ({"duration": ["190.125", "250.500"]}, [190.125, 250.5]),
        ({"duration": [190, 200, 210000]}, [190, 200, None]),
    ],
)
def test_durations(import_text, columns, seconds):
    assert import_text(log(**columns))[0]["duration"] == seconds


@pytest.mark.parametrize(
    ("columns", "roles", "options", "message", "expected"),
    [
        ({"duration": [3.5, 4]}, {"duration_minutes": "duration"}, {}, "duration_minutes=", [210, 240]),
        ({"duration": [9000, 12000]}, {"duration_ms": "duration"}, {}, "duration_ms=", [9, 12]),
        ({"duration_ms": [190, 250]}, {"duration": "duration_ms"}, {}, "duration_seconds=", [190, 250]),
        ({"duration": ["1.500", "190"]}, {}, {"decimal": ","}, "'1.500'.*--decimal", [1500, 190]),
    ],
)
def test_the_option_that_a_stop_names_settles_the_durations(
    import_text, columns, roles, options, message, expected
):
    with pytest.raises(InputError, match=f"column 'duration.*{message}"):
        import_text(log(**columns))
    assert import_text(log(**columns), roles, **options)[0]["duration"] == expected


def test_naming_a_column_as_the_duration_does_not_vouch_for_its_unit(import_text):
    assert import_text(log(len=[190000, 250000]), {"duration": "len"})[0]["duration"] == [190, 250]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log(ms_played=[190, 20], duration=[190, 250]), "'ms_played'.*played_seconds="),
        (log(seconds_played=[190000, 20000], duration=[190, 250]), "'seconds_played'.*played_ms="),
        (log(played_percent=[0.5, 1]), "'played_percent'.*played_fraction="),
        (log(duration=[190, 200, 210, 190000, 200000]), "'duration' mixes units"),
        (log(liked=[5, 3, 4]), "'liked'.*--column like="),
        (log(propensity=[25, 50]), "'propensity'.*--column propensity="),
        ("user,item,duration\n1,a,200\n1,a,20\n1,b,30\n1,b,180\n", "played_seconds=duration"),
        (log(ts=[1700000000, 1700000300000, 1700000600]), "'ts' mixes units: '1700000300000'"),
        (log(ts=[1700000000000, 1700000300000, 1700000600]), "'ts' mixes units.*'1700000600'"),
        (log(ts=["2023-06-01 10:00 CST"]), "'ts'.*CST.*--zone"),
        (log(ts=["1 June 2023 10:00:00 PM est"]), "'ts'.*EST.*--zone"),
        (log(date=["2023-06-01"], time=["10:00 IST"]), "'time'.*IST.*--zone"),
        (log(date=["2023-06-01", "2023-06-20"], time=[1230, 45]), "'time'.*--clock-format"),
        (log(when=["2023-06-01", "2023-06-20"], time=[1230, 45]), "'time' holds no dates.*date=when"),
        (log(ts=["1.69E+09", "1.7E+09"]), "'ts'.*lost their last digits"),
        (log(rating=[5, 99, 99, 4, 99]), "'rating'.*--rating-scale"),
        (log(date=[1, 2, 30]), "'date'.*--date-format days"),
        (log(rating=[5, 4, 2, 3, 1, 9]), "'rating'.*--rating-scale"),
        (log(rating=[7, 6, 6, 2]), "'rating'.*--rating-scale"),
        (log(rating=[5, 4, 2, 1, -4]), "'rating'.*--rating-scale"),
        (log(rating=[1, 0, 1, 1, 0, 4]), "'rating'.*--rating-scale"),
        ("user,track,title\n1,1,Dune\n1,2,Reed\n1,1,Fern\n", "'track'.*'dune' and 'fern'.*--column track="),
    ],
)
def test_values_that_contradict_their_column_stop_the_import(import_text, text, message):
    with pytest.raises(InputError, match=message):
        import_text(text)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"date": ["2023-06-21"], "time": ["0930"]}, {}),
        ({"date": ["20230621"], "time": ["093000"]}, {}),
        ({"date": ["21.06.2023"], "time": ["9:30 a.m."]}, {}),
        ({"date": ["2023-06-21 00:00:00"], "time": ["09:30"]}, {}),
        ({"date": ["2023-06-21"], "time": ["1899-12-30 09:30:00"]}, {}),
        ({"ts": ["Wed Jun 21 2023 11:30:00 GMT+0200 (Central European Summer Time)"]}, {}),
        ({"timestamp_ms": [1687339800]}, {}),
        ({"date": [45098], "time": [9.5 / 24]}, {}),
        ({"date": [45098], "time": ["09:30"]}, {"date_format": "excel"}),
        ({"date": ["2023-06-21 09:30"], "time": [190]}, {}),
        ({"date": ["2023-06-21 09:30"], "time": ["3:10"]}, {}),
        ({"played_at": ["2023-06-21 09:30"], "time": [190]}, {}),
        ({"played_at": ["2023-06-21"], "time": ["09:30"]}, {}),
        ({"day": ["2023-06-21"], "time": ["09:30"]}, {}),
        ({"date": ["2023-06-21"], "time": [930]}, {"clock_format": "hhmm"}),
        ({"date": ["2023-06-21"], "time": [34200]}, {"clock_format": "seconds"}),
        ({"date": ["21|06|23"], "time": ["09h30"]}, {"date_format": "%d|%m|%y %Hh%M"}),
        ({"date": ["21|06|23"], "time": ["09:30"]}, {"date_format": "%d|%m|%y"}),
        ({"year": [2023], "month": [6], "day": [21], "hour": [9], "minute": [30]}, {}),
        ({"ts": ["202306210930"]}, {}),
        ({"ts": ["2023-06-21 09:30 UTC"]}, {}),
        ({"ts": ["2023-06-21 11:30 GMT+2"]}, {}),
        ({"ts": ["2023-06-21T10:30+01:00"]}, {}),
        ({"ts": ["2023-06-21T09:30Z"]}, {}),
        ({"ts": ["June 21, 2023 at 9:30AM"]}, {}),
        ({"ts": ["2023-06-21 10:30:00 Europe/London"]}, {}),
        ({"ts": ["2023-06-21 10:30:00 BST"]}, {"zones": {"BST": "+01:00"}}),
        ({"ts": ["21 Jun 2023 5:30 AM EDT"]}, {"zones": {"EDT": "-04:00"}}),
        ({"ts": ["Jun 21 10:30 BST 2023"]}, {"zones": {"BST": "+01:00"}, "date_format": "%b %d %H:%M %Z %Y"}),
        ({"end_time": ["2023-06-21 09:33"], "seconds_played": [180]}, {}),
    ],
)
def test_half_past_nine_on_the_21st_of_june(import_text, columns, options):
    assert import_text(log(**columns), **options)[0]["time"] == [utc("2023-06-21 09:30")]


def test_mixed_units_are_read_row_by_row_when_asked(import_text):
    events, _ = import_text(log(ts=[1700000000, 1700000300000]), date_format="mixed")
    assert events["time"] == [1700000000, 1700000300]


@pytest.mark.parametrize("stray", ["1970-01-01 00:00:00", "9999-12-31 00:00:00"])
def test_a_placeholder_for_the_time_is_dropped_and_counted(import_text, stray):
    events, report = import_text(log(ts=["2023-06-21 09:30", stray, "2023-06-22 09:30"]))
    assert len(events["time"]) == report.files[0].used == 2


@pytest.mark.parametrize(
    ("ratings", "scale", "opinions"),
    [
        ([0, 4, 0, 2], None, " + -"),
        ([-1, 5, -1, 3, 1], None, " +  -"),
        ([4, 5, 2, 3, 55], None, "++-  "),
        ([9, 8, 6, 4, 7], None, "++ - "),
        ([90, 60, 20, 100], None, "+ -+"),
        ([0.9, 0.6, 0.2], None, "+ -"),
        ([1, 0, -1], None, "+ -"),
        ([1, 0], None, "+ "),
        ([0, 4, 3], (0, 5), "-+ "),
        ([7, 6, 4, 2], (1, 7), "++ -"),
    ],
)
def test_ratings(import_text, ratings, scale, opinions):
    events, _ = import_text(log(rating=ratings), rating_scale=scale)
    assert [bool(like) for like in events["like"]] == [sign == "+" for sign in opinions]
    dislikes = events.get("dislike", [None] * len(ratings))
    assert [bool(dislike) for dislike in dislikes] == [sign == "-" for sign in opinions]


@pytest.mark.parametrize("cells", [[1, 0, -1], ["like", "no", "dislike"]])
def test_a_column_of_likes_may_hold_dislikes(import_text, cells):
    events, _ = import_text(log(like=cells))
    assert events["like"] == [True, False, False]
    assert events["dislike"] == [False, False, True]


def test_an_unreadable_optional_cell_is_blanked_and_its_play_is_kept(import_text):
    text = log(
        played=["50%", "-1", 1],
        duration=[190, 200, "#REF!"],
        liked=["maybe", 1, 0],
        plays=[1, "lots", 2],
        position=[0, 1, 2.5],
        propensity=["inf", 0.5, 0.25],
    )
    events, report = import_text(text)
    assert events["played"] == [0.5, None, 1]
    assert events["duration"] == [190, 200, None]
    assert events["like"] == [None, True, False]
    assert events["position"] == [0, 1, None]
    assert events["propensity"] == [None, 0.5, 0.25]
    assert report.files[0].dropped == {}
    assert list(report.files[0].blanked.values()) == [1] * 6


@pytest.mark.parametrize(("roles", "expected"), [({}, [0, 2]), ({"position_from_0": "position"}, [1, 3])])
def test_positions_are_stored_from_0(import_text, roles, expected):
    assert import_text(log(position=[1, 3]), roles)[0]["position"] == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"skipped": ["no", "yes", "no"]},
        {"is_listened": [1, 0, 1]},
        {"event": ["play", "Skip", "complete"]},
    ],
)
def test_a_skip_flag_is_a_skip_but_no_measured_fraction(import_text, tmp_path, columns):
    import_text(log(**columns))
    events = from_table(read_imported(tmp_path / "out.parquet").events)
    assert enjoyed(events).tolist() == [True, False, True]
    assert np.isnan(measured(events["played"])).all()


def test_a_measured_fraction_wins_over_a_skip_flag(import_text):
    events, _ = import_text(log(played=[0.75, "", 0, ""], skipped=[1, 1, 1, ""]))
    assert events["played"] == [0.75, SKIPPED, 0, None]


def test_a_skip_after_the_start_of_its_play_is_not_a_second_play(import_text):
    events, _ = import_text("user,item,time,event\n1,a,10,play\n2,a,12,play\n1,a,15,skip\n1,b,16,skip\n")
    assert events["time"] == [10, 12, 16]
    assert events["played"] == [SKIPPED, NOT_SKIPPED, SKIPPED]


@pytest.mark.parametrize("marker", ["NULL", "\\N", "NA", "nan", "None", " #N/A "])
def test_a_null_marker_is_no_id(import_text, marker):
    text = f"user,song_id,artist,title\nNan,{marker},None,Dune\nNan,{marker},None,Reed\n{marker},7,B,Fern\n"
    events, report = import_text(text)
    assert events["track"] == [0, 1]
    assert report.files[0].dropped == {"no listener": 1}


def test_a_row_without_an_id_joins_the_track_of_its_title(import_text):
    assert import_text("user,song_id,artist,title\n1,7,A,Dune\n1,,A,Dune\n1,,B,Dune\n")[0]["track"] == [
        0,
        0,
        1,
    ]


def test_titles_in_a_column_called_track_are_told_apart_by_artist(import_text):
    assert import_text("user,artist,track\n1,A,Outro\n1,B,Outro\n1,A,Outro\n")[0]["track"] == [0, 1, 0]


def test_an_id_with_two_artists_is_one_track(import_text):
    assert import_text("user,artist,track\n1,A,t17\n1,B,t17\n")[0]["track"] == [0, 0]


def test_one_name_in_several_encodings_of_its_letters_is_one_name(import_text):
    spellings = ["Zoë Ré", unicodedata.normalize("NFD", "Zoë Ré"), "Zoë\u00a0Ré", "Zoë Ré\t"]
    events, _ = import_text("user,title\n" + "".join(f"{name},{name}\n" for name in spellings))
    assert events["listener"] == events["track"] == [0] * len(spellings)


def test_names_that_differ_only_in_case_stay_apart_and_are_pointed_out(import_text):
    events, report = import_text("user,item\nada,1\nAda,1\n")
    assert events["listener"] == [0, 1]
    assert any("'Ada' and 'ada'" in note for note in report.notes)
