"""Generated requests on BFCL's backends, against its own executor and checker."""

import json
from functools import partial
from random import Random

import pytest
import scripted
from hypothesis import given
from hypothesis import strategies as st
from scripted import demonstrate

from turncredit.benchmarks.bfcl.backends import EVALUATION
from turncredit.benchmarks.bfcl.compact import VOCABULARY
from turncredit.benchmarks.compact import open_world, requests_in
from turncredit.benchmarks.importing import import_from

lines_of = partial(scripted.lines_of, VOCABULARY)


@pytest.fixture(scope="module")
def world(bfcl_folder):
    return open_world("bfcl", bfcl_folder)


@pytest.fixture(scope="module")
def requests(world, experiment):
    return requests_in(world, experiment.requests, experiment.customers.held_out, 75, "held_out")


@pytest.fixture(scope="module")
def recite(world, laptop):
    return partial(scripted.recite, world, laptop.experiments["bfcl"].sampling)


def test_a_flawless_agent_solves_every_request_from_the_rendering_alone(world, requests, recite):
    assert {len(request.asks) for request in requests} == {2, 3, 4}
    for request in requests:
        demonstration = demonstrate(world, request, 0.0, Random(0))
        episode = recite(request, lines_of(demonstration))
        gold = [(action.name, action.arguments) for ask in request.asks for action in ask.gold]
        assert [(call.name, json.loads(call.arguments)) for call in episode.calls] == gold
        assert (episode.success, 5 <= len(gold) <= 8, 400 <= request.account < 500) == (True,) * 3
        assert [call.write for call in episode.calls] == [name in world.writes for name, _ in gold]
        tokens = [token for t in episode.turns for token in (*t.context_ids, *t.sampled_ids)]
        assert tuple(tokens) == demonstration.token_ids


def test_no_call_can_be_skipped(world, requests, recite):
    for request in requests[:20]:
        lines = lines_of(demonstrate(world, request, 0.0, Random(0)))
        for index, line in enumerate(lines):
            if not line.startswith("done"):
                assert not recite(request, lines[:index] + lines[index + 1 :]).success


def test_fallible_episodes_get_the_official_verdict(world, requests, recite, bfcl_folder):
    official = import_from(bfcl_folder, f"{EVALUATION}.multi_turn_checker").multi_turn_checker

    def written(name, arguments):
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"

    rng, verdicts = Random(0), []
    for request in requests:
        episode = recite(request, lines_of(demonstrate(world, request, 0.1, rng)))
        turns = [[]]
        for turn in episode.turns:
            turns[-1] += [[written(c.name, json.loads(c.arguments))] for c in turn.calls]
            turns += [] if turn.calls else [[]]
        gold = [[written(a.name, a.arguments) for a in ask.gold] for ask in request.asks]
        task = request.task | {"id": request.id.replace("-", "_")}
        assert episode.success == official(turns[:-1], gold, task, "base", "miniature")["valid"]
        verdicts.append(episode.success)
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7


def test_any_words_make_an_episode(requests, recite):
    words = st.sampled_from([w for w in VOCABULARY.words if not w.endswith(("2", "3", "4", ">"))])
    calls = st.sampled_from(list(VOCABULARY.signatures.items())).flatmap(
        lambda tool: st.tuples(st.just(tool[0]), *[words] * len(tool[1]), st.just("<end>"))
    )

    @given(st.sampled_from(requests), st.lists(calls.map(" ".join), max_size=6))
    def check(request, babble):
        assert len(recite(request, babble).calls) == len(babble)

    check()
