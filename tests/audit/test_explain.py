"""`turncredit explain`, and what `episode` says of a failure."""

import json
from dataclasses import replace

import pytest
from checkout import TABLE
from samples import call, episode_with

from turncredit.audit.divergence import errors_by_kind, paired, tally_by_divergence
from turncredit.audit.gold import reason_for
from turncredit.episodes.record import Stop


def saying(tokens, support, replicate=0):
    """A read, a write, and then speech."""
    episode = episode_with([0, support, support], replicate=replicate)
    calls = [(call("get"),), (call("set", write=True),), ()]
    parts = zip(episode.turns, tokens, calls, strict=True)
    return replace(episode, turns=tuple(replace(t, sampled_ids=(s,), calls=c) for t, s, c in parts))


def test_pairs_are_counted_where_they_diverge():
    ours = [saying((1, 1, 1), 1, n) for n in range(3)] + [saying((1, 2, 1), 0, 3)]
    theirs = [saying((1, 1, 1), 1), saying((2, 1, 1), 0, 1), saying((1, 1, 2), 1, 2), ours[0]]
    theirs[3] = replace(theirs[3], replicate=3)
    found = tally_by_divergence(paired(ours, theirs[::-1], "success", 1))["by_kind"]
    assert [tuple(row.values()) for row in found] == [
        ("read", 1, 1, 0, 0.25),
        ("write", 1, 0, 1, -0.25),
        ("speech", 1, 0, 0, 0),
    ]


def test_a_harmless_divergence_is_not_taken_for_the_error():
    group = [saying((1, 1, 1), 1), saying((2, 1, 1), 1), saying((2, 2, 1), 0)]
    assert errors_by_kind(group) == {"write": 1}


def test_the_verifiers_reason():
    episode = episode_with([0.5, 0.5, 0.5])
    assert reason_for(episode).endswith("50% of what is wanted")
    assert reason_for(episode, [["a"], [], ["b"]]).endswith("after user turns [3]")
    assert reason_for(replace(episode, stop=Stop.TURN_LIMIT)) == "it did not finish: turn limit"


@pytest.mark.parametrize("row_id", ["per_turn_vs_uniform", "uniform_vs_base"])
def test_the_parts_add_up_to_the_rows_estimate(smoke_run, row_id):
    found = json.loads(smoke_run.turncredit("explain", TABLE, "--row", row_id, "--json"))
    (estimate,) = (
        float(r["estimate"]) for r in smoke_run.table("table2_details.csv") if r["id"] == row_id
    )
    for parts in (found["by_kind"], found["by_turn"]):
        assert sum(part["contribution"] for part in parts) == pytest.approx(estimate)
    assert 0 < found["credit"]["uniform"]["write"] < found["credit"]["uniform"]["read"]
    printed = smoke_run.turncredit("explain", TABLE, "--row", row_id)
    assert f"won {found['won']} and lost {found['lost']}" in printed
    assert printed.count(" >") == len(found["examples"])
    assert bool(found["examples"]) == bool(found["won"] + found["lost"])


def test_a_row_that_is_no_contrast_is_refused(smoke_run):
    assert "not a run of one arm" in smoke_run.turncredit(
        "explain", TABLE, "--row", "k_median", status=2
    )


def test_a_failure_is_shown_with_its_gold_calls(smoke_run):
    source = TABLE, "rollouts/base/seed1"
    lines = smoke_run.turncredit("episode", *source, "--failed").splitlines()[2:-3]
    assert {line.split()[-1] for line in lines} == {"no"}
    task, replicate, *_ = lines[0].split()
    shown = smoke_run.turncredit("episode", *source, "--task", task, "--replicate", replicate)
    assert "gold, user turn 1: find_user_id" in shown
    assert "every check passed" not in shown
