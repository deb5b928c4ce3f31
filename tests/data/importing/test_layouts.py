"""Small made-up logs in the layouts of the published data sets."""

import json

import numpy as np
import pandas as pd
import pytest

from simrec.data.importing import import_log, read_imported
from simrec.errors import InputError
from simrec.events import enjoyed, from_table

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
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    report = import_log(folder, folder / "out" / "events.parquet")
    return read_imported(folder / "out" / "events.parquet"), report


def skips(log):
    return (~enjoyed(from_table(log.events))).tolist()


def column(table, name):
    return table[name].to_pylist()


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
        if layout == "sequential" and multi_event:
            table = table.rename(columns={"item_id": "item_ids", "timestamp": "timestamps"})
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


def spotify_play(end, ms, title, **more):
    names = {"master_metadata_track_name": title, "master_metadata_album_artist_name": title and "Heron"}
    uri = title and f"spotify:track:{title}"
    return {"ts": f"1995-01-01T00:{end}Z", "ms_played": ms, "spotify_track_uri": uri, **names, **more}


def test_spotify_extended_history_in_two_parts(tmp_path):
    first = [spotify_play("03:00", 180_000, "Dune"), spotify_play("04:00", 60_000, "Reed", skipped=True)]
    second = [
        spotify_play("05:00", 60_000, "Dune", skipped=False, reason_end="fwdbtn"),
        spotify_play("20:00", 900_000, None, episode_name="Talk"),
    ]
    files = {f"Streaming_History_Audio_{n}.json": json.dumps(part) for n, part in enumerate([first, second])}
    log, report = load(tmp_path, files | {"Playlist1.json": "{}"})
    assert [time % 3600 for time in column(log.events, "time")] == [0, 180, 240]
    assert column(log.events, "listener") == [0, 0, 0]
    assert skips(log) == [False, True, True]
    assert report.files[0].dropped == {"a podcast episode": 1}
    assert "Files not read: Playlist1.json." in report.notes


def test_spotify_account_data(tmp_path):
    music = [
        {"endTime": "2022-05-01 08:02", "artistName": "Heron", "trackName": "Outro", "msPlayed": 120_000},
        {"endTime": "2022-05-01 08:03", "artistName": "Wren", "trackName": "Outro", "msPlayed": 5_000},
    ]
    talk = [{"endTime": "2022-05-01 09:00", "podcastName": "Show", "episodeName": "One", "msPlayed": 9}]
    files = {"StreamingHistory_music_0.json": music, "StreamingHistory_podcast_0.json": talk}
    log, report = load(tmp_path, {name: json.dumps(part, indent=2) for name, part in files.items()})
    assert [time % 3600 for time in column(log.events, "time")] == [0, 175]
    assert column(log.events, "track") == [0, 1]
    assert skips(log) == [False, True]
    assert report.files[0].dropped == {"a podcast episode": 1}


def lastfm_scrobble(artist):
    return {"artist": {"#text": artist}, "name": "Outro", "date": {"uts": "1651392000"}, "image": [{"a": 1}]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "me.csv",
            "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
            '1651392000,"01 May 2022, 08:00",Heron,,X,,Outro,\n'
            '1651392000,"01 May 2022, 08:00",Wren,,,,Outro,\n',
        ),
        ("me.csv", "Heron,X,Outro,01 May 2022 08:00\nWren,,Outro,01 May 2022 08:00\n"),
        ("me.csv", "artist,album,track,date\nHeron,X,Outro,2022-05-01 08:00\nWren,,Outro,2022-05-01 08:00\n"),
        ("me.json", json.dumps([{"track": [lastfm_scrobble("Heron"), lastfm_scrobble("Wren")]}])),
    ],
)
def test_lastfm_exports(tmp_path, name, text):
    log, _ = load(tmp_path, {name: text})
    assert column(log.tracks, "original") == ["Heron\tOutro", "Wren\tOutro"]
    assert column(log.events, "time") == [1651392000] * 2
    assert len(log.listeners) == 1


def test_listenbrainz_export_with_a_file_for_each_month(tmp_path):
    def listen(time, artist, **info):
        track = {"track_name": "Outro", "artist_name": artist, "additional_info": info}
        return json.dumps({"listened_at": time, "track_metadata": track}) + "\n"

    files = {
        "listens/2022/5.jsonl": listen(1651392000, "Heron", duration_ms=190_000, tags=["a"]),
        "listens/2023/1.jsonl": listen(1672560000, "Wren", duration=250) + listen(1672560300, "Heron"),
    }
    log, _ = load(tmp_path, files)
    assert column(log.events, "track") == [0, 1, 0]
    assert column(log.events, "duration") == [190, 250, None]


def test_movielens_100k(tmp_path):
    log, _ = load(tmp_path, {"u.data": "1\t2\t3\t880000000\n4\t2\t1\t880000100\n", "u.user": "1|24|M\n"})
    assert column(log.events, "dislike") == [False, True]


def test_movielens_1m(tmp_path):
    movies = '1::"Été" Again (1990)::A|B|C|D|E\n2::Two: More, Still (1991)::B|C|D|E|F\n'.encode("latin-1")
    files = {
        "ratings.dat": "1::1::4::970000000\n2::2::1::970000100\n",
        "movies.dat": movies,
        "users.dat": "1::F",
    }
    log, _ = load(tmp_path, files)
    assert column(log.events, "like") == [True, False]
    assert column(log.tracks, "genre") == [0, 1]


def test_kuairec(tmp_path):
    files = {
        "data/big_matrix.csv": "user_id,video_id,play_duration,video_duration,"
        "time,date,timestamp,watch_ratio\n"
        "1,7,15000,5000,2020-07-05 08:00:00.0,20200705,1593907200.0,3.0\n"
        "2,8,900,900,2020-07-05 08:00:09.0,20200705,1593907209.0,1.0\n"
        "2,7,2500,5000,2020-07-05 08:00:20.0,20200705,1593907220.0,0.5\n",
        "data/item_categories.csv": 'video_id,feat\n7,"[9, 3]"\n8,[3]\n',
        "data/social_network.csv": 'user_id,friend_list\n1,"[2, 50]"\n60,[1]\n',
    }
    log, report = load(tmp_path, files)
    assert column(log.events, "played") == [1, 1, 0.5]
    assert column(log.events, "duration") == pytest.approx([5, 0.9, 5])
    assert column(log.tracks, "genre") == [1, 0]
    assert len(log.friends) == 2
    assert report.files[2].used == 1


def test_kuairand(tmp_path):
    header = (
        "user_id,video_id,date,hourmin,time_ms,is_click,is_like,is_hate,play_time_ms,duration_ms,is_rand\n"
    )
    files = {
        "log_standard_4_08_to_4_21_pure.csv": header + "1,7,20220410,800,1649548800500,1,1,0,4000,8000,0\n",
        "log_random_4_22_to_5_08_pure.csv": header + "1,8,20220423,800,1650672000000,0,0,1,900,0,1\n",
        "video_features_basic_pure.csv": 'video_id,author_id,tag\n7,31,"4,2"\n8,30,2\n',
    }
    log, _ = load(tmp_path, files)
    assert column(log.events, "time") == [1649548800.5, 1650672000]
    assert column(log.events, "played") == [0.5, None]
    assert column(log.events, "like") == [True, False]
    assert column(log.events, "dislike") == [False, True]
    assert column(log.tracks, "artist") == column(log.tracks, "genre") == [1, 0]


def test_deezer(tmp_path):
    text = "ts_listen,media_id,media_duration,listen_type,user_id,is_listened\n"
    log, _ = load(tmp_path, {"train.csv": text + "1480000000,5,190,1,3,0\n1480000020,6,250,0,3,1\n"})
    assert skips(log) == [True, False]
    assert column(log.events, "organic") == [False, True]
    assert column(log.events, "duration") == [190, 250]


def test_spotify_sessions(tmp_path):
    plays = (
        "session_id,session_position,track_id_clean,skip_1,skip_2,skip_3,not_skipped,hour_of_day,date\n"
        "s1,2,t_b,false,false,true,false,7,2018-07-15\n"
        "s1,1,t_a,false,true,true,false,7,2018-07-15\n"
        "s2,1,t_a,false,false,false,true,22,2018-07-15\n"
    )
    log, _ = load(tmp_path, {"log_mini.csv": plays, "tf_mini.csv": "track_id,duration\nt_a,190.5\nt_b,250\n"})
    assert column(log.events, "listener") == [0, 0, 1]
    assert column(log.events, "track") == [0, 1, 0]
    assert [time % 86400 / 3600 for time in column(log.events, "time")] == [7, 7, 22]
    assert skips(log) == [True, False, False]  # The second was mostly played.
    assert column(log.tracks, "duration") == [190.5, 250]


def test_open_bandit(import_text):
    text = (
        ",timestamp,item_id,position,click,propensity_score,who\n0,2019-11-24 00:00:01+00:00,4,3,1,0.125,a\n"
    )
    events, _ = import_text(text, {"listener": "who"})
    assert events["position"] == [2]
    assert events["propensity"] == [0.125]


def test_recbole_lfm_1b(tmp_path):
    inter = "user_id:token\ttracks_id:token\ttimestamp:float\tnum_repeat:float\n1\t5\t10\t2\n1\t6\t20\t1\n"
    item = (
        "tracks_id:token\tname:token_seq\tartists_id:token\tmfcc:float_seq\n5\tA B\t9\t0.5 1\n6\tC\t8\t? 2\n"
    )
    log, report = load(tmp_path, {"lfm.inter": inter, "lfm.item": item})
    assert column(log.tracks, "artist") == [1, 0]
    assert column(log.tracks, "embedding") == [[0.5, 1], None]
    assert list(report.files[1].blanked.values()) == [1]


def test_recbole_sequences(tmp_path):
    log, _ = load(
        tmp_path, {"a.inter": "user_id:token\titem_id:token_seq\ttimestamp:float_seq\n1\t6 5\t10 20\n"}
    )
    assert column(log.events, "track") == [1, 0]
    assert column(log.events, "time") == [10, 20]


def test_recbole_yahoo_music_rates_artists_out_of_100(tmp_path):
    inter = "anonymous_user_id:token\tartist_id:token\trating:float\n1\t5\t90\n1\t6\t0\n1\t7\t255\n"
    log, _ = load(tmp_path, {"yahoo-music.inter": inter})
    assert column(log.events, "like") == [True, False, None]
    assert column(log.events, "dislike") == [False, True, None]
