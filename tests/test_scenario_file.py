import pytest

from simrec import InputError
from simrec.scenario_file import dump_scenario, read_scenario

CLEAN = """question: 新曲は聴かれるか
world:
  tracks: 10000
service: {train_every: 1d}
arms:
  no: {agent: random}
"""


def read(folder, content, name="my.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_scenario(folder / name)


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("10000", "1e4"),
        CLEAN.replace("10000", "10_000"),
        CLEAN.replace("1d", "24 H"),
        f"---\n\n{CLEAN}\n\n".rstrip(),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, typed):
    scenario = read(tmp_path, typed)
    assert scenario == read(tmp_path, CLEAN)
    assert (scenario.control, scenario.world.tracks) == ("no", 10_000)


def test_a_dumped_scenario_reads_back_the_same(tmp_path):
    scenario = read_scenario("fresh_tracks")
    assert read(tmp_path, dump_scenario(scenario)) == scenario


def test_a_world_file_is_found_beside_the_scenario_and_yields_to_it(tmp_path):
    (tmp_path / "w.yaml").write_text("format: 1\nworld: {listeners: 7, tracks: 70}")
    world = read(tmp_path, "world: {file: w.yaml, tracks: 9}\narms: {a: {agent: random}}").world
    assert (world.listeners, world.tracks) == (7, 9)


def test_alias_expansion_is_bounded(tmp_path):
    lines = ["a0: &a0 [x, x]", *(f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12))]
    with pytest.raises(InputError, match="past the limit"):
        read(tmp_path, "\n".join(lines))


def test_a_world_named_on_the_command_line_is_found_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.yaml").write_text("format: 1\nworld: {listeners: 7, tracks: 70}")
    whole = read_scenario("fresh_tracks", {"world": "w.yaml", "world.tracks": 9}).world
    under = read_scenario("fresh_tracks", {"world.file": "w.yaml"}).world
    assert (whole.listeners, whole.tracks, under.listeners) == (7, 9, 1500)


def test_a_heading_with_nothing_under_it_keeps_the_defaults(tmp_path):
    empty = read(tmp_path, "world:\narms:\n  a:\n    agent: popular\n    settings:\n")
    assert empty == read(tmp_path, "arms: {a: {agent: popular}}")
