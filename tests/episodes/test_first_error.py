"""First errors, planted one at a time in the reference of one of BFCL's own tasks."""

from dataclasses import astuple, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.transcript import replay
from turncredit.episodes.first_error import first_error

TASK = "multi_turn_base_0"  # cd, mkdir, mv | cd, grep | sort | cd, mv, cd, diff
DONE = Step(speech="Done.")


def call(name, **arguments):
    return Step([Action(name, arguments)])


@pytest.fixture(scope="module")
def play(own):
    bfcl = own("bfcl")
    return lambda steps, task=TASK: replay(bfcl.environment(task), task, steps)


WRONG_GREP = call("grep", file_name="final_report.pdf", pattern="no such words")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({0: [call("cd", folder="nowhere")]}, ("read", 1, 1, "cd", "cd", False)),
        ({1: [call("mkdir", dir_name="tmp")]}, ("write", 1, 2, "mkdir", "mkdir", True)),
        ({2: [call("mv", source="x", destination="temp")]}, ("write", 1, 3, "mv", "mv", False)),
        ({2: []}, ("stopped_early", 1, 3, "mv", None, False)),
        ({3: [call("touch", file_name="x"), DONE]}, ("write", 1, 4, None, "touch", True)),
        ({5: [WRONG_GREP]}, ("read", 2, 6, "grep", "grep", False)),
        # The rest of the turn does not make good a call that was botched or skipped.
        ({10: [call("ls")]}, ("write", 4, 11, "mv", "ls", False)),
        ({10: []}, ("write", 4, 11, "mv", "cd", False)),
        # A stray read that the due call follows is no error, and nor is one in a turn that passed.
        ({1: [call("ls"), 1], 2: []}, ("stopped_early", 1, 4, "mv", None, False)),
        ({3: [call("ls"), DONE], 7: []}, ("stopped_early", 3, 9, "sort", None, False)),
    ],
)
def test_a_planted_error_is_found(own, play, changes, expected):
    gold = own("bfcl").reference(TASK)
    kept = (step for index in range(len(gold)) for step in changes.get(index, [index]))
    episode = play([gold[step] if isinstance(step, int) else step for step in kept])
    assert not episode.success
    assert astuple(first_error(episode, play(gold))) == expected


def test_a_malformed_call_is_an_error_and_a_limit_is_none(own, play):
    gold = own("bfcl").reference(TASK)
    cut = play(gold[:2])
    assert astuple(first_error(cut, play(gold)))[:3] == ("other", 1, 2)
    garbled = replace(cut.turns[-1], calls=(), parse_error="no closing bracket")
    found = first_error(replace(cut, turns=(*cut.turns, garbled)), play(gold))
    assert astuple(found) == ("write", 1, 3, "mv", None, False)


@pytest.mark.parametrize("botched", [[], [call("get_stock_info", symbol="NONE")]])
def test_a_read_that_later_calls_pass_over_is_no_early_stop(own, play, botched):
    task = "multi_turn_base_102"  # get_current_time, update_market_status | ...
    gold = own("bfcl").reference(task)
    found = first_error(play([*botched, *gold[1:]], task), play(gold, task))
    assert astuple(found)[:4] == ("read", 1, 1, "get_current_time")


@settings(max_examples=40)
@given(number=st.integers(0, 150), data=st.data())
def test_no_error_is_found_before_the_first_departure(own, play, number, data):
    task = f"multi_turn_base_{number}"
    gold = own("bfcl").reference(task)
    dropped = data.draw(st.sampled_from([i for i, step in enumerate(gold) if step.actions]))
    episode = play([*gold[:dropped], *gold[dropped + 1 :]], task)
    if not episode.success:
        assert first_error(episode, play(gold, task)).agent_turn > dropped
