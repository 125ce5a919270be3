"""The three-way merges behind `turncredit upgrade`."""

import subprocess

import pytest
import yaml
from checkout import ROOT, needs_git
from hypothesis import given, settings
from hypothesis import strategies as st

from turncredit.scaffold.merge import merge_lines, merge_values, with_values

BLOCKS = 6
BASE = [f"line {n}" for n in range(BLOCKS)]
edits = st.lists(st.sampled_from(["keep", "drop", "change", "add"]), min_size=6, max_size=6)


def edited(author, steps):
    """The base has a line that nobody edits after each line that may be edited."""
    lines = []
    for line, step in zip(BASE, steps, strict=True):
        kept = [line] if step in ("keep", "add") else []
        lines += [*kept, *([f"{author} at {line}"] if step in ("change", "add") else [])]
        lines += [f"after {line}"]
    return "".join(f"{line}\n" for line in lines)


@needs_git
@settings(max_examples=40)
@given(edits, st.lists(st.booleans(), min_size=6, max_size=6))
def test_edits_in_different_places_merge_as_git_merges_them(tmp_path_factory, steps, by_user):
    user = edited("user", [s if u else "keep" for s, u in zip(steps, by_user, strict=True)])
    new = edited("new", ["keep" if u else s for s, u in zip(steps, by_user, strict=True)])
    versions, folder = (user, edited("", ["keep"] * BLOCKS), new), tmp_path_factory.mktemp("merge")
    for name, text in zip("abc", versions, strict=True):
        (folder / name).write_text(text)
    by_git = subprocess.check_output(["git", "merge-file", "-p", *"abc"], cwd=folder, text=True)
    assert merge_lines(versions[1], user, new) == (by_git, True)


@given(edits, edits)
def test_no_line_that_the_user_wrote_is_lost(by_user, by_release):
    base, user = edited("", ["keep"] * BLOCKS), edited("user", by_user)
    text, is_complete = merge_lines(base, user, new := edited("new", by_release))
    assert {line for line in user.splitlines() if "user" in line} <= {*text.splitlines()}
    if is_complete:
        assert {line for line in new.splitlines() if "new" in line} <= {*text.splitlines()}


def test_two_changes_to_one_line_are_a_conflict():
    assert merge_lines("a\nb\n", "mine\nb\n", "theirs\nb\nc\n") == ("mine\nb\nc\n", False)


def test_settings_keep_what_the_user_changed_and_take_the_rest():
    base = {"same": 1, "both": 1, "theirs": 1, "deleted": 1, "retired": 1, "deep": {"a": 1, "b": 1}}
    user = {"same": 1, "both": 2, "theirs": 1, "retired": 1, "deep": {"a": 2, "b": 1}, "mine": 2}
    new = {"same": 1, "both": 3, "theirs": 3, "deleted": 1, "deep": {"a": 1, "b": 3}, "added": 3}
    assert merge_values(base, user, new) == {
        **{"same": 1, "both": 2, "theirs": 3, "deep": {"a": 2, "b": 3}},
        **{"added": 3, "mine": 2},
    }


@pytest.mark.parametrize("name", ["config/scales/laptop.yaml", "profiles/slurm/profile.yaml"])
def test_any_top_level_setting_can_be_changed_or_removed_in_place(name):
    text = (ROOT / name).read_text("utf-8")
    held = yaml.safe_load(text)
    for key in held:
        without = {other: value for other, value in held.items() if other != key}
        for values in (without, held | {key: {"a": [1, "τ"]}, "added": None}):
            rewritten = with_values(text, values)
            assert yaml.safe_load(rewritten) == values
            assert rewritten.startswith(text.partition("\n")[0])
