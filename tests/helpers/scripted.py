"""Demonstrations on generated requests, and the same words sent through the rollout loop."""

import itertools

from chat_models import Recital

from turncredit.benchmarks.compact import END
from turncredit.policies.miniature import CompactDialogue, WordTokenizer
from turncredit.policies.rollout import play, roll_out
from turncredit.training.demonstrations import Demonstrator
from turncredit.training.planting import chain_of


def dialogue_for(world, request):
    return CompactDialogue(world.rendering(request), WordTokenizer(world.vocabulary))


def chain_for(world, request):
    return chain_of([[action.name for action in gold] for gold in world.gold_turns(request)])


def demonstrate_with(world, request, chances, rng):
    demonstrator = Demonstrator(world.serve, chances, WordTokenizer(world.vocabulary), rng)
    return demonstrator.demonstrate(world.rendering(request), world.tools(request))


def demonstrate(world, request, error_rate, rng, fallible=None):
    """Each gold call of a `fallible` tool, or of any, has this chance of a wrong argument."""
    chances = {
        place: {"wrong_write" if place.tool in world.writes else "wrong_read": error_rate}
        for place in chain_for(world, request)
        if place.tool in (fallible or world.vocabulary.signatures)
    }
    return demonstrate_with(world, request, chances, rng)


def lines_of(vocabulary, demonstration):
    pairs = zip(demonstration.token_ids, demonstration.by_agent, strict=True)
    text = " ".join(vocabulary.words[token] for token, by_agent in pairs if by_agent)
    return [line.lstrip() + END for line in text.split(END)[:-1]]


def recite(world, sampling, request, lines):
    parts = world.environments(request)(), dialogue_for(world, request)
    episode = play(*parts, sampling, task_id=request.id, seed=0, replicate=0)
    said = {"base": itertools.chain(lines, itertools.repeat("done <end>"))}
    engine = Recital(said, lambda line: tuple(map(world.vocabulary.token_ids.get, line.split())))
    return next(roll_out(engine, [(0, episode)], 1))[0]
