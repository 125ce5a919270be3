import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import call

from turncredit.density.measures import DataFlow, Measures, participation_ratio
from turncredit.density.summary import summarise_density, verifier_density

measures = st.builds(
    Measures,
    task_id=st.sampled_from("abcd"),
    success=st.booleans(),
    k=st.sampled_from([None, 1.0, 1.0, 1.8, 2.0]),
    calls=st.integers(1, 9),
    tools=st.integers(1, 5),
    ancestors=st.integers(1, 5),
    turns_with_calls=st.integers(1, 9),
    writes=st.integers(0, 3),
    accepted_writes=st.integers(0, 2),
    arguments=st.integers(3, 6),
    grounded_arguments=st.integers(0, 3),
)


def summarise(episodes, draws=20):
    return summarise_density(episodes, draws, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("deltas", "k"),
    [([0, 0, 1 / 7], 1), ([0.5, 0, 0.5], 2), ([0.75, -0.5, 0.25], 1.6), ([0, 0], None), ([], None)],
)
def test_k_is_the_participation_ratio_of_positive_progress(deltas, k):
    assert participation_ratio(deltas) == k


@given(st.lists(st.floats(1e-3, 1), min_size=1, max_size=20))
def test_k_lies_between_one_and_the_turns_with_progress(gains):
    assert 1 - 1e-9 <= participation_ratio([0, *gains, -1]) <= len(gains) + 1e-9


def test_ancestors_follow_values_back_to_the_call_that_first_showed_them():
    calls = [
        call("find", {"email": "a@b"}, "u1"),
        call("order", {"id": "o2"}, {"id": "o2", "items": ["i9"]}),  # only echoes o2
        call("user", {"id": "u1"}, {"id": "u1", "orders": ["o1", "o2"]}),
        call("product", {"id": "p1"}, {"variants": {"i2": {"price": 3}}}),  # shows i2 as a key
        call("product", {"id": "p1"}, {"variants": {"i2": {"price": 3}}}),  # too late
        call("swap", {"order": "o2", "items": ["i9"]}, "Error: no", write=True, error=True),
        call("swap", {"order": "o2", "items": ["i2"]}, {"id": "o2"}, write=True),
    ]
    assert DataFlow(calls).write_ancestors() == {0, 2, 3, 6}
    assert DataFlow(calls[:-1]).write_ancestors() == set()


@given(st.lists(measures, min_size=1, max_size=25))
def test_the_summary_equals_plain_medians(episodes):
    found = {name: e and e.value for name, e in summarise(episodes).estimates.items()}
    chains = [episode for episode in episodes if episode.success] or episodes
    ks = [episode.k for episode in episodes if episode.k is not None]
    for chain, vd in (("calls", "vd"), ("tools", "vd_tools"), ("ancestors", "vd_ancestors")):
        assert found[chain] == np.median([getattr(episode, chain) for episode in chains])
        assert found[vd] == (np.median(ks) / found[chain] if ks else None)
    assert found["k1_share"] == (ks.count(1) / len(ks) if ks else None)
    per_turn = [e.k / e.turns_with_calls for e in episodes if e.k is not None]
    assert found["k_per_call_turn"] == (np.median(per_turn) if ks else None)
    writing = [e.writes / e.calls for e in episodes if e.k is not None]
    assert found["write_fraction"] == (np.median(writing) if ks else None)
    assert found["chain_completion"] == np.mean([e.accepted_writes > 0 for e in episodes])
    totals = np.sum([(e.grounded_arguments, e.arguments) for e in episodes], axis=0)
    assert (found["grounded_share"], found["grounded_id_share"]) == (totals[0] / totals[1], None)


@given(st.lists(measures, min_size=1, max_size=25))
def test_the_guarded_ratio_is_that_of_its_own_k_and_c_and_at_most_one(episodes):
    density = summarise_density(episodes, 20, np.random.default_rng(0), guarded=True)
    progressed = [episode for episode in episodes if episode.k]
    if progressed:
        chains = progressed if density.paired else [e for e in episodes if e.success] or episodes
        ratio = np.median([e.k for e in progressed]) / np.median([e.calls for e in chains])
        assert density.estimates["vd"].value == min(1, ratio)
        assert density.estimates["vd"].interval[1] <= 1
        assert np.mean([e.k is not None for e in chains]) > 0.5


@pytest.mark.filterwarnings("error")
def test_the_library_is_told_which_scores_it_has_and_notices_the_wrong_ones():
    added, totals, rest = [[0, 0.5, 0.5, 0]], [[0, 0.5, 1, 1]], ([4], [True])
    assert verifier_density(added, *rest, scores="per_turn").value == 0.5
    assert verifier_density(totals, *rest).value == 0.5
    assert verifier_density([[0, 5, 10, 10]], *rest, rewards=[10]).value == 0.5
    assert verifier_density([[0.25] * 4], *rest, scores="per_turn").value == 1
    for doubtful in (added, [[0.25] * 4], [[0, 0.9, 0.9, 0.9]]):
        with pytest.raises(ValueError, match=r"episode 0: .* does not end at 1\. .* scores="):
            verifier_density(doubtful, *rest)
    for success in ([0.1], [np.nan], ["False"]):
        with pytest.raises(ValueError, match="episode 0: expected a success of 0 or 1"):
            verifier_density(totals, [4], success)
    with pytest.raises(ValueError, match="episode 1: its group is missing"):
        verifier_density(totals * 2, [4, 4], [True, True], ["a", None])
    with pytest.raises(ValueError, match="choose cumulative or per_turn"):
        verifier_density(added, *rest, scores="deltas")
    with pytest.raises(ValueError, match="episode 0: expected a finite score"):
        verifier_density([[1e308, 1e308]], *rest, scores="per_turn")


def test_grounding_counts_what_reads_returned_before_each_write():
    calls = [
        call("order", {"order_id": "o1"}, {"order_id": "o1", "items": {"i1": 1}}),
        call("product", {"id": "i2"}, "i2", error=True),
        call("swap", {"order_id": "o1", "item_ids": ["i1", "i2"], "why": "size"}, "i3", write=True),
        call("swap", {"item_ids": ["i3", "i4"]}, "Error", write=True, error=True),
        call("product", {}, ["i4"]),
    ]
    assert DataFlow(calls).grounding() == (6, 2, 5, 2)


def test_the_interval_resamples_tasks_and_not_episodes():
    tasks = [Measures(str(task), True, 1.0 + task % 2, 5, 3, 3, 5) for task in range(100)]
    for episodes in (tasks, tasks * 20):
        interval = summarise(episodes, draws=4000).estimates["k1_share"].interval
        assert interval == pytest.approx((0.40, 0.60), abs=0.011)  # Binomial(100, ½) / 100
