"""Artifacts on disk: atomic, recorded, versioned and verified."""

import hashlib
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from checkout import change_one_byte
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import call, chat, episode_with, random_model

from turncredit.episodes.record import UserCall
from turncredit.episodes.storage import read_episodes, write_episodes
from turncredit.errors import InputError
from turncredit.store.artifact import Artifact
from turncredit.store.making import Store
from turncredit.store.record import read_record


@pytest.fixture
def artifact(tmp_path):
    def named(name, **inputs):
        paths = {label: needed.path for label, needed in inputs.items()}
        return Artifact(tmp_path / name, "stage", {"name": name}, {}, paths)

    return named


def create(artifact, text="payload"):
    Store({"device": "cpu"}).create(artifact, lambda out: (out / "file").write_text(text))
    return artifact


def test_the_record_says_what_made_an_artifact(artifact):
    source = create(artifact("source"))
    middle = create(artifact("middle", of=source))
    record = json.loads((create(artifact("last", of=middle)).path / "record.json").read_text())
    assert record["format"] == "record/2"
    assert record["settings"] == {"name": "last"}
    assert record["files"] == {"file": hashlib.sha256(b"payload").hexdigest()}
    assert record["inputs"] == {"of": str(middle.path)}
    assert set(record["lineage"]) == {str(source.path), str(middle.path)}
    assert record["machine"]["packages"]["numpy"] == np.__version__


def test_a_failure_leaves_nothing(artifact, tmp_path):
    def fail(out):
        (out / "file").write_text("half")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        Store({"device": "cpu"}).create(artifact("a"), fail)
    assert not list(tmp_path.iterdir())


def test_a_kill_leaves_nothing_under_a_final_name(tmp_path):
    script = """
import os, pathlib, signal
from turncredit.store.atomic import atomic_folder
with atomic_folder(pathlib.Path("final")) as out:
    (out / "file").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert [path.name.split("-")[0] for path in tmp_path.iterdir()] == [".partial"]


def test_an_artifact_is_never_overwritten(artifact):
    made = create(create(artifact("a"), "first"), "second")
    assert (made.path / "file").read_text() == "first"


@pytest.mark.parametrize("name", ["file", "record.json"])
def test_a_changed_input_is_refused_by_name(artifact, name):
    source = create(artifact("source"))
    (source.path / name).write_text("changed")
    with pytest.raises(InputError, match=f"^{re.escape(str(source.path / name))}: "):
        create(artifact("next", of=source))


@settings(max_examples=30)
@given(st.floats(0, 1, exclude_max=True))
def test_no_changed_bit_of_a_record_passes_for_another_record(tmp_path_factory, place):
    folder = create(Artifact(tmp_path_factory.mktemp("a") / "a", "stage", {"x": 1.5}, {})).path
    original = read_record(folder / "record.json")
    size = (folder / "record.json").stat().st_size
    change_one_byte(folder / "record.json", int(place * size))
    with suppress(InputError):
        assert read_record(folder / "record.json") == original


def test_an_artifact_renamed_to_another_key_is_refused(artifact):
    renamed = artifact("new")
    create(artifact("old")).path.rename(renamed.path)
    with pytest.raises(InputError, match="holds the artifact that was made as"):
        create(artifact("next", of=renamed))


def test_results_from_two_versions_of_one_key_are_not_mixed(artifact):
    rollouts = create(artifact("rollouts"), "on one machine")
    first = create(artifact("first", of=rollouts))
    shutil.rmtree(rollouts.path)
    second = create(artifact("second", of=create(rollouts, "on another")))
    with pytest.raises(
        InputError, match=f"two versions(.|\n)*discard {re.escape(str(first.path))}$"
    ):
        create(artifact("table", first=first, second=second))


def test_episodes_survive_storage_whole(tmp_path):
    episodes = [*chat(random_model()), episode_with([]), episode_with([0.1, 1 / 3])]
    turn = replace(episodes[-1].turns[0], calls=(call("f", {"é": [1]}, "=1\n", write=True),))
    episodes.append(replace(episodes[-1], turns=(replace(turn, parse_error="why"),)))
    episodes.append(replace(episodes[-1], gradable=False, user_calls=(UserCall(1, call("g")),)))
    write_episodes(episodes, tmp_path / "episodes.parquet")
    assert read_episodes(tmp_path / "episodes.parquet") == episodes


def test_an_unknown_format_or_a_broken_file_is_refused_by_name(tmp_path):
    path = tmp_path / "episodes.parquet"
    write_episodes([episode_with([1])], path)
    newer = pq.read_table(path).replace_schema_metadata({"turncredit.format": "episodes/99"})
    pq.write_table(newer, path)
    with pytest.raises(InputError, match=r"episodes\.parquet: its format is episodes/99"):
        read_episodes(path)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match=r"episodes\.parquet: not a readable"):
        read_episodes(path)


def test_making_again_with_other_bytes_sets_aside_what_rested_on_the_old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = create(Artifact(Path("data/source"), "stage", {}, {}), "old")
    later = create(Artifact(Path("data/later"), "stage", {}, {}, {"of": source.path}), "kept")

    def make_again(text):
        store = Store({"device": "cpu", "note": text})
        store.create(source, lambda out: (out / "file").write_text(text), again=True)
        return read_record(source.path / "record.json")["run"]["note"], later.path.exists()

    assert make_again("old") == ("old", True)
    assert make_again("new") == ("new", False)
    assert {file.read_text() for file in Path("data").glob(".partial-*/file")} == {"old", "kept"}
