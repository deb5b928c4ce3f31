"""Small made-up logs in the layouts of the published data sets."""

import numpy as np
import pandas as pd
import pytest

from simrec.data.importing import import_log, read_imported
from simrec.errors import InputError

FIELDS = ["uid", "timestamp", "item_id", "is_organic", "played_ratio_pct", "track_length_seconds"]
LISTENS = [
    (7, 100, 30, 1, 50, 200),
    (7, 400, 30, 0, 130, 200),
    (7, 5000, 40, 0, 0, 100),
    (8, 5, 40, 1, 100, 100),
]
# After the second play of a track, twice; of a track never played; two days after a play.
LIKES = [(7, 450, 30, 1), (7, 455, 30, 1), (8, 10, 30, 1), (8, 200_000, 40, 1)]
DISLIKES = [(7, 4990, 40, 0)]


def load(folder, files=None):
    for name, text in (files or {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    report = import_log(folder, folder / "out" / "events.parquet")
    return read_imported(folder / "out" / "events.parquet"), report


@pytest.mark.parametrize("layout", ["flat", "sequential"])
@pytest.mark.parametrize("multi_event", [False, True])
def test_yambda(tmp_path, layout, multi_event):
    rows = {"listen": LISTENS, "like": LIKES, "dislike": DISLIKES}
    frames = {kind: pd.DataFrame(rows[kind], columns=FIELDS[: len(rows[kind][0])]) for kind in rows}
    files = {f"{kind}s": frame for kind, frame in frames.items()}
    if multi_event:
        frames["unlike"] = frames["like"][:1]
        files = {"multi_event": pd.concat(frame.assign(event_type=kind) for kind, frame in frames.items())}
    folder = tmp_path / layout / "50m"
    folder.mkdir(parents=True)
    for name, frame in files.items():
        table = frame.groupby("uid", as_index=False).agg(list) if layout == "sequential" else frame
        table.to_parquet(folder / f"{name}.parquet", index=False)
    vectors = {"item_id": [40, 99], "embed": [[3.0, 4.0], [1.0, 0.0]]}
    pd.DataFrame(vectors).to_parquet(tmp_path / "embeddings.parquet")
    artists = {"artist_id": [6, 5, 9], "item_id": [30, 40, 40]}
    pd.DataFrame(artists).to_parquet(tmp_path / "artist_item_mapping.parquet")

    log, report = load(folder)
    assert log.events.select(range(9)).to_pydict() == {
        "listener": [1, 0, 0, 0],
        "session": [0, 0, 0, 1],
        "time": [5, 100, 400, 5000],
        "track": [1, 0, 0, 1],
        "organic": [True, True, False, False],
        "played": [1, 0.5, 1, 0],
        "duration": [100, 200, 200, 100],
        "like": [False, False, True, False],
        "dislike": [False, False, False, True],
    }
    assert log.tracks.select(["original", "artist", "duration", "embedding"]).to_pydict() == {
        "original": ["30", "40"],
        "artist": [1, 0],
        "duration": [200, 100],
        "embedding": [None, [3, 4]],
    }
    event_files = report.files[:-2]
    assert sum(file.read for file in event_files) == 9 + multi_event
    assert sum(file.used for file in event_files) == 4 + 1 + 1


def test_lastfm_1k_tells_tracks_apart_by_artist_and_title(tmp_path):
    text = (
        'user_000001\t2009-05-04T23:08:57Z\tab\tOne\t\t"Open quote\n'
        "user_000001\t2009-05-04T13:54:10Z\t\tTwo\t\tIntro\n"
        "user_000001\t2009-05-04T13:52:04Z\tab\tOne\tcd\tIntro\n"
        "user_000002\t2009-05-04T13:50:00Z\tab\tOne\t\tIntro\n"
    )
    log, report = load(tmp_path, {"plays.tsv": text})
    assert log.tracks["original"].to_pylist() == ['One\t"Open quote', "One\tIntro", "Two\tIntro"]
    assert log.tracks["artist"].to_pylist() == [0, 0, 1]
    assert log.events["track"].to_pylist() == [1, 1, 2, 0]
    assert log.events["time"][-1].as_py() % 86400 // 3600 == 23
    assert "played" in report.lacks


def test_movielens_ratings_become_opinions_and_never_skips(tmp_path):
    ratings = "userId,movieId,rating,timestamp\n1,1,4.0,10\n1,2,3.5,20\n1,3,2.0,30\n"
    movies = 'movieId,title,genres\n1,"A, The",War|Art\n2,B,(no genres listed)\n3,C,Drama\n4,D,Art\n'
    log, report = load(tmp_path, {"ratings.csv": ratings, "movies.csv": movies})
    assert log.events["like"].to_pylist() == [True, False, False]
    assert log.events["dislike"].to_pylist() == [False, False, True]
    assert not log.has("played")
    assert log.tracks["genre"].to_pylist() == [1, None, 0]
    assert any("4 or more out of 5" in line for line in report.lines())


def test_hetrec_has_friends_and_no_times(tmp_path):
    plays = "userID\tartistID\tweight\n2\t51\t13883\n3\t51\t1\n3\t52\t7\n"
    friends = "userID\tfriendID\n2\t3\n2\t99\n2\t2\n"
    log, report = load(tmp_path, {"user_artists.dat": plays, "user_friends.dat": friends})
    assert log.events["track"].to_pylist() == [0, 0, 1]
    assert {"time", "session", "like"} <= set(report.lacks)
    assert log.friends.to_pydict() == {"listener": [0, 1], "friend": [1, 0]}
    assert report.files[1].used == 1


def test_recbole(tmp_path):
    inter = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t5\t1\t10.0\n1\t6\t1\t20.0\n"
    item = 'item_id:token\ttitle:token_seq\tclass:token_seq\n5\t"A\tRock Pop\n6\tB\tRock\n'
    log, _ = load(tmp_path, {"set.inter": inter, "set.item": item})
    assert log.events["time"].to_pylist() == [10, 20]
    assert not log.has("like")  # a rating that never varies is no opinion
    assert log.tracks["genre"].to_pylist() == [0, 0]


def test_shuffled_log_agrees_with_pandas(tmp_path):
    rng = np.random.default_rng(0)
    plays = pd.DataFrame({"user": rng.integers(20, size=3000), "item": rng.integers(50, size=3000)})
    plays["time"] = 300 * rng.integers(1000, size=3000)  # coarse, so that many are tied
    plays.to_parquet(tmp_path / "log.parquet")
    expected = plays.sort_values(["time", "user"], kind="stable")
    gaps = expected.groupby("user")["time"].diff() > 1800
    events = load(tmp_path)[0].events
    assert events["track"].to_pylist() == expected["item"].tolist()
    assert events["session"].to_pylist() == gaps.groupby(expected["user"]).cumsum().tolist()


def test_folder_of_unknown_files_lists_them(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv, b\.csv"):
        load(tmp_path, {"a.csv": "user,item\n1,1\n", "b.csv": "user,item\n1,1\n"})
