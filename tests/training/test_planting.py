"""The mix of real agents' mistakes, how it is planted, and how a miniature's own are classed."""

import csv
from collections import Counter
from random import Random

import numpy as np
import pytest
import torch
from checkout import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import chain_for, demonstrate, demonstrate_with, lines_of, recite

from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.episodes.mistakes import Mechanism, first_mistake
from turncredit.training.muon import Muon
from turncredit.training.planting import Place, chain_of, mistake_chances


class Subject:
    """One benchmark's generated requests, with the means to play and class episodes on them."""

    def __init__(self, experiment, folder):
        self.experiment, self.world = experiment, open_world(experiment.benchmark, folder)
        self.requests = requests_in(self.world, experiment.requests, (0, 300), 150, "warm_start")
        self.chains = [chain_for(self.world, request) for request in self.requests]
        self.gold = {r.id: self.play(r, self.flawless(r)) for r in self.requests}

    def flawless(self, request):
        return lines_of(self.world.vocabulary, demonstrate(self.world, request, 0, Random(0)))

    def play(self, request, lines):
        return recite(self.world, self.experiment.sampling, request, lines)

    def classed(self, episode):
        return first_mistake(episode, self.gold[episode.task_id], self.world.writes)

    def demonstrated(self, request, chances, rng):
        demonstration = demonstrate_with(self.world, request, chances, rng)
        episode = self.play(request, lines_of(self.world.vocabulary, demonstration))
        # The official tools answer a demonstration's calls as the demonstration shows.
        tokens = [token for t in episode.turns for token in (*t.context_ids, *t.sampled_ids)]
        assert tuple(tokens) == demonstration.token_ids
        return episode

    def chances(self, **changes):
        miniature = self.experiment.miniature.model_copy(update=changes)
        return mistake_chances(miniature, self.experiment.mix, self.chains, self.world.writes)


@pytest.fixture(scope="module", params=["retail", "bfcl"])
def subject(request, laptop, tau2_folder, bfcl_folder):
    folder = bfcl_folder if request.param == "bfcl" else tau2_folder
    return Subject(laptop.experiments[request.param], folder)


@pytest.mark.parametrize("benchmark", ["retail", "bfcl"])
def test_the_mix_in_config_is_that_of_the_labels(experiment, benchmark):
    with (ROOT / f"config/mistake_labels/{benchmark}.csv").open(encoding="utf-8") as stream:
        counts = Counter(row["mechanism"] for row in csv.DictReader(stream))
    del counts["other"]
    shares = {mechanism: count / counts.total() for mechanism, count in counts.items()}
    assert counts.total() >= 50
    assert experiment.mistakes[benchmark] == pytest.approx(shares, abs=0.005)


@pytest.mark.parametrize("mechanism", list(Mechanism))
def test_a_mistake_planted_at_any_one_call_is_classed_as_planted(subject, mechanism):
    failures = Counter()
    for request, chain in list(zip(subject.requests, subject.chains, strict=True))[:25]:
        for place in chain:
            is_write = place.tool in subject.world.writes
            if mechanism != "stopped" and is_write != (mechanism == "wrong_write"):
                continue
            episode = subject.demonstrated(request, {place: {mechanism: 1.0}}, Random(0))
            if not episode.success:
                failures[subject.classed(episode)] += 1
    assert failures.keys() == {mechanism}
    assert failures.total() >= 20


def test_a_mistake_that_is_made_good_is_not_the_first(subject):
    for request in subject.requests[:25]:
        first, *rest = subject.flawless(request)
        stray = f"{first.split()[0]} ok <end>"
        assert subject.classed(subject.play(request, [stray, first, *rest])) is None
        assert subject.classed(subject.play(request, [stray, first, *rest[:-2]])) == "stopped"


def test_a_write_that_nobody_asked_for_is_a_wrong_write(laptop, bfcl_folder):
    subject = Subject(laptop.experiments["bfcl"], bfcl_folder)
    quotes = [request for request in subject.requests if request.asks[0].verb == "quote"]
    assert quotes
    for request in quotes:
        lines = subject.flawless(request)
        episode = subject.play(request, [*lines[:2], "add_to_watchlist symbol0 <end>", *lines[2:]])
        assert (episode.success, subject.classed(episode)) == (False, "wrong_write")


# The quick `test_a_share_at_the_reads_rescales_the_mix` covers the two ends by calculation.
@pytest.mark.parametrize(
    "reads_share", [None, *(pytest.param(n, marks=pytest.mark.slow) for n in (0, 1))]
)
def test_the_demonstrations_first_mistakes_follow_the_mix(subject, reads_share):
    chances, rng = subject.chances(reads_share=reads_share), Random(0)
    episodes = [subject.demonstrated(r, chances, rng) for r in subject.requests * 3]
    found = Counter(subject.classed(episode) for episode in episodes if not episode.success)
    shares = {mechanism: found[mechanism] / found.total() for mechanism in Mechanism}
    if reads_share is None:
        assert shares == pytest.approx(subject.experiment.mix, abs=0.1)
    else:
        assert shares["wrong_write"] == pytest.approx(1 - reads_share, abs=0.02)
    right = 1 - subject.experiment.miniature.error_rate
    faultless = np.mean([right ** len(chain) for chain in subject.chains])
    # On retail a guess, or a misread order, sometimes does no harm.
    assert -0.06 < np.mean([episode.success for episode in episodes]) - faultless < 0.12


def test_habits_make_some_mistakes_the_likeliest_action(subject):
    def episodes_with_one(chances):
        habits = {p for p, own in chances.items() if max(own.values()) > 1 - sum(own.values())}
        return np.mean([bool(habits.intersection(chain)) for chain in subject.chains])

    assert episodes_with_one(subject.chances(habits=0)) == 0
    drawn = [episodes_with_one(subject.chances(seed=seed)) for seed in range(8)]
    assert np.mean(drawn) > 0.05
    assert len(set(drawn)) > 4


@settings(max_examples=25)
@given(
    st.lists(st.floats(0.05, 1), min_size=4, max_size=4), st.floats(0.01, 0.2), st.integers(0, 99)
)
def test_the_chances_give_the_mix_by_a_plain_count(experiment, parts, rate, seed):
    chains = [chain_of([["find", "get", "put"]]), chain_of([["find", "put"], ["get", "put"]])]
    changes = {"error_rate": rate, "seed": seed, "habits": 1.0}
    miniature = experiment.miniature.model_copy(update=changes)
    chances = mistake_chances(miniature, dict(zip(Mechanism, parts, strict=True)), chains, {"put"})
    first = Counter()
    for chain in chains:
        reached = 1 / len(chains)
        for place in chain:
            first.update({m: reached * chance for m, chance in chances[place].items()})
            reached *= 1 - sum(chances[place].values())
    failing = 1 - ((1 - rate) ** 3 + (1 - rate) ** 4) / 2
    expected = [failing * part / sum(parts) for part in parts]
    assert [first[mechanism] for mechanism in Mechanism] == pytest.approx(expected)


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_share_at_the_reads_rescales_the_mix(experiment, share):
    chains, mix = (
        [chain_of([["find", "get", "put"]])],
        dict(zip(Mechanism, [1, 2, 1, 6], strict=True)),
    )
    wanted = dict(zip(Mechanism, [share / 4, share / 2, share / 4, 1 - share], strict=True))
    shared = experiment.miniature.model_copy(update={"reads_share": share})
    found = mistake_chances(shared, mix, chains, {"put"})
    for place, chances in mistake_chances(experiment.miniature, wanted, chains, {"put"}).items():
        assert found[place] == pytest.approx(chances)


def test_without_a_mix_the_only_mistake_is_a_wrong_argument(experiment):
    read, write = chain = chain_of([["get", "put"]])
    assert (read, write) == (Place("get", 0, 0), Place("put", 0, 1))
    for errors_at, at_a_read in (("every_call", 0.3), ("writes", 0)):
        miniature = experiment.miniature.model_copy(
            update={"errors_at": errors_at, "error_rate": 0.3}
        )
        assert mistake_chances(miniature, None, [chain], {"put"}) == {
            read: {"wrong_read": at_a_read},
            write: {"wrong_write": 0.3},
        }


@pytest.mark.parametrize("shape", [(16, 16), (8, 24), (24, 8)])
def test_muon_steps_as_pytorchs_does_but_for_its_rounding(shape):
    generator = torch.Generator().manual_seed(0)
    start = torch.randn(shape, generator=generator)
    ours, theirs = (start.clone().requires_grad_() for _ in range(2))
    optimisers = {
        ours: Muon([ours], 0.01, 0.1),
        theirs: torch.optim.Muon([theirs], 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
    }
    for _ in range(5):
        gradient = torch.randn(shape, generator=generator)
        for matrix, optimiser in optimisers.items():
            matrix.grad = gradient.clone()
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
