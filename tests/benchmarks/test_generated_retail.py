"""Generated requests, their compact rendering, and the demonstrations."""

import itertools
from collections import Counter
from functools import partial
from random import Random

import pytest
import scripted
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import demonstrate, dialogue_for

from turncredit.benchmarks.compact import END, open_world, requests_in
from turncredit.benchmarks.tau2.compact import SIGNATURES, VOCABULARY
from turncredit.benchmarks.tau2.environment import Goal
from turncredit.credit.turn_kinds import gold_reads
from turncredit.episodes.record import Stop
from turncredit.errors import InputError
from turncredit.policies.interface import Sample
from turncredit.policies.rollout import play, play_cached
from turncredit.training.imitation import imitate, new_miniature

lines_of = partial(scripted.lines_of, VOCABULARY)


@pytest.fixture(scope="module")
def world(tau2_folder):
    return open_world("retail", tau2_folder)


@pytest.fixture(scope="module")
def unsplit(experiment):
    return experiment.requests.model_copy(update={"split_transcripts": False})


@pytest.fixture(scope="module")
def held_out(world, experiment, unsplit):
    customers, count = experiment.customers.held_out, experiment.evaluation.tasks
    return requests_in(world, unsplit, customers, count, "held_out")


@pytest.fixture(scope="module")
def recite(world, experiment):
    return partial(scripted.recite, world, experiment.sampling)


def test_requests_cover_every_write_with_chains_of_five_to_eight(retail, held_out):
    assert {wish.tool for request in held_out for wish in request.wishes} == {
        tool for tool in SIGNATURES if not tool.startswith(("find_", "get_"))
    }
    assert {len(request.wishes) for request in held_out} == {1, 2}
    assert {len(request.gold_actions) for request in held_out} == {5, 6, 7, 8}
    assert len({repr((request.user_id, request.wishes)) for request in held_out}) == len(held_out)
    for request in held_out:
        changes = Goal(retail, request).changes
        assert len(changes.altered) + len(changes.created) >= 2  # the paper's "gradable"


def test_held_out_customers_are_never_seen_before_evaluation(world, experiment, unsplit, held_out):
    for customers in (experiment.customers.warm_start, experiment.customers.training):
        seen = requests_in(world, unsplit, customers, 500, "warm_start")
        assert not {request.user_id for request in seen} & {r.user_id for r in held_out}


def test_more_requests_keep_the_first_ones(world, experiment, unsplit, held_out):
    customers = experiment.customers.held_out
    assert requests_in(world, unsplit, customers, 7, "held_out") == held_out[:7]


def test_impossible_requests_are_refused(world, experiment):
    settings = experiment.requests.model_copy(update={"min_calls": 1, "max_calls": 2})
    with pytest.raises(InputError, match="yield only 0 of 1 requests with 1 to 2 calls"):
        requests_in(world, settings, (0, 20), 1, "s")


def test_a_flawless_demonstration_solves_each_request_from_the_rendering_alone(
    world, held_out, recite
):
    for request in held_out:
        demonstration = demonstrate(world, request, 0.0, Random(0))
        episode = recite(request, lines_of(demonstration))
        assert episode.success
        assert [call.name for call in episode.calls] == [a.name for a in request.gold_actions]
        # The warm start and the rollout loop see the same tokens.
        tokens = [token for t in episode.turns for token in (*t.context_ids, *t.sampled_ids)]
        assert tuple(tokens) == demonstration.token_ids


def test_no_kind_of_read_can_be_skipped(world, held_out, recite):
    for request in held_out[:40]:
        lines = lines_of(demonstrate(world, request, 0.0, Random(0)))
        reads = {line.split()[0] for line in lines if line.startswith(("find_", "get_"))}
        assert len(reads) >= 3
        needs_no_item = all("item" not in SIGNATURES[wish.tool] for wish in request.wishes)
        for read in reads:
            skipping = recite(request, [line for line in lines if not line.startswith(read)])
            # An order number can be guessed right without reading the order; an item cannot.
            assert skipping.success == (read == "get_order_details" and needs_no_item)


def test_errors_fall_evenly_over_the_steps(world, held_out):
    reached, slipped, rng = Counter(), Counter(), Random(0)
    for request in held_out:
        flawless = lines_of(demonstrate(world, request, 0.0, rng))[:-1]
        for _ in range(30):
            lines = lines_of(demonstrate(world, request, 0.1, rng))
            for meant, said in zip(flawless, lines, strict=False):
                step = meant.split()[0] if meant.startswith("get_") else meant.startswith("find_")
                reached[step] += 1
                slipped[step] += said != meant
                if said != meant:
                    break
    assert len(reached) == 5  # the lookup, three reads, and the writes
    for step, count in reached.items():
        assert slipped[step] / count == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("order0 <end>", "order0 is not a tool"),
        ("<end>", "<end> is not a tool"),
        ("get_order_details <end>", "get_order_details takes order"),
        ("get_order_details order0", "the message does not end with <end>"),
    ],
)
def test_a_malformed_call_is_recorded_and_shown(held_out, recite, line, cause):
    malformed, following = recite(held_out[0], [line]).turns
    assert (malformed.parse_error, malformed.calls) == (cause, ())
    assert following.context == "error <agent>"


def test_an_agent_that_never_stops_hits_the_turn_limit(experiment, held_out, recite):
    episode = recite(held_out[0], ["get_user_details user0 <end>"] * 99)
    assert (episode.stop, len(episode.turns)) == (Stop.TURN_LIMIT, experiment.sampling.max_turns)


def test_any_well_formed_calls_make_an_episode(world, held_out, recite):
    words = st.sampled_from(
        [word for handles in VOCABULARY.handles.values() for word in handles[:2]]
    )
    calls = st.sampled_from(list(SIGNATURES)).flatmap(
        lambda tool: st.tuples(st.just(tool), *[words] * len(SIGNATURES[tool]), st.just(END))
    )

    @given(st.sampled_from(held_out), st.lists(calls.map(" ".join), max_size=6))
    def check(request, babble):
        opening = lines_of(demonstrate(world, request, 0.0, Random(0)))[:3]
        episode = recite(request, opening + babble)
        assert len(episode.calls) == len(opening + babble)
        assert 0 <= episode.support <= 1

    check()


def test_the_warm_start_learns_and_does_not_depend_on_the_cores(world, experiment, held_out):
    settings = experiment.miniature.model_copy(
        update={"layers": 1, "steps": 40, "batch_episodes": 8}
    )
    demonstrations = [demonstrate(world, request, 0.1, Random(0)) for request in held_out]
    untrained, one_core, two_cores = (new_miniature(settings, VOCABULARY) for _ in range(3))
    imitate(one_core, demonstrations, settings, threads=1)
    imitate(two_cores, demonstrations, settings, threads=2)
    torch.testing.assert_close(one_core.state_dict(), two_cores.state_dict(), rtol=0, atol=0)

    tokens = torch.tensor([demonstrations[0].token_ids])
    labels = tokens.where(torch.tensor([demonstrations[0].by_agent]), -100)
    assert one_core(tokens, labels=labels).loss < untrained(tokens, labels=labels).loss / 2


def test_errors_can_be_confined_to_the_writes(world, held_out):
    for request in held_out[:30]:
        flawless = lines_of(demonstrate(world, request, 0.0, Random(0)))
        erring = lines_of(demonstrate(world, request, 1.0, Random(0), world.writes))
        for meant, said in zip(flawless, erring, strict=True):
            assert (meant != said) == (meant.split()[0] in world.writes)


def test_gold_reads_are_those_of_the_user_order_and_product_written_to(world, held_out, recite):
    for request in held_out[:30]:
        episode = recite(request, lines_of(demonstrate(world, request, 0.0, Random(0))))
        written = {a.arguments["order_id"] for a in request.gold_actions if a.name in world.writes}
        expected = [
            action.name not in world.writes
            and {action.arguments.get("order_id")} <= {None, *written}
            for action in request.gold_actions
        ]
        assert gold_reads(episode).tolist() == [*expected, False]


def test_the_thin_signal_has_nothing_between_0_and_1(world, laptop, recite):
    thin, rng = laptop.experiments["thin_signal"], Random(0)
    requests = requests_in(world, thin.requests, thin.customers.held_out, 75, "held_out")
    episodes = [recite(r, lines_of(demonstrate(world, r, 0.2, rng))) for r in requests]
    assert {episode.training_support for episode in episodes} == {0, 1}


@settings(max_examples=25)
@given(st.data())
def test_episodes_played_from_memory_equal_those_played_afresh(world, held_out, experiment, data):
    request, memory = held_out[0], {}
    good = lines_of(demonstrate(world, request, 0, Random(0)))

    def begin():
        return world.environments(request)(), dialogue_for(world, request)

    def run(talk, lines, logprob):
        prompts = [next(talk)]
        try:
            for line in itertools.chain(lines, itertools.repeat("done <end>")):
                tokens = tuple(map(world.vocabulary.token_ids.get, line.split()))
                prompts.append(talk.send(Sample(tokens, (logprob,) * len(tokens))))
        except StopIteration as end:
            return prompts, end.value

    for replicate in range(4):
        lines = good[: data.draw(st.integers(0, len(good)))]
        lines += data.draw(st.lists(st.sampled_from([*good, "ok ok"]), max_size=20))
        who = {"task_id": "t", "seed": replicate, "replicate": replicate, "stream": [replicate]}
        remembered = play_cached(memory, begin, experiment.sampling, **who)
        afresh = play(*begin(), experiment.sampling, **who)
        assert run(remembered, lines, -replicate) == run(afresh, lines, -replicate)
