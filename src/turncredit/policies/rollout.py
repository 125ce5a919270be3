"""The rollout loop, which is the same for every benchmark, model and engine.

`play` is one episode, written as a coroutine that pauses whenever it needs a turn sampled.
`roll_out` drives many such coroutines on one engine, so that their turns are batched.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from turncredit.benchmarks.interface import Environment
from turncredit.benchmarks.transcript import Transcript
from turncredit.episodes.record import Episode, Stop
from turncredit.policies.interface import Dialogue, Engine, Prompt, Sample, SamplingCoroutine
from turncredit.seeding import seed_from
from turncredit.settings.sampling import SamplingSettings

Name = TypeVar("Name")
Result = TypeVar("Result")
# For one task: maps the agent's turns so far to its next prompt, or to the finished episode.
PromptCache = dict[tuple[tuple[int, ...], ...], Prompt | Episode]


def play(
    environment: Environment,
    dialogue: Dialogue,
    limits: SamplingSettings,
    *,
    task_id: str,
    seed: int,
    replicate: int,
    speaker: str = "base",
    stream: Sequence[str | int] = (),
) -> SamplingCoroutine[Episode]:
    """Play one episode as a coroutine, running the agent's tool calls, and return the `Episode`.

    It yields a prompt for each turn, and is sent the sampled tokens. `speaker` names the policy to
    sample from. The sampling noise follows from `seed`, the task, `replicate` (the episode's number
    among those of its task) and any further labels in `stream`. It does not depend on the speaker,
    so all the policies that are compared get the same noise.
    """
    transcript = Transcript(environment)
    token_ids: tuple[int, ...] = ()
    upcoming = yield from dialogue.next_context(None, (), transcript)
    while not isinstance(upcoming, Stop):
        context, turn = upcoming, transcript.agent_turns
        token_ids += context.token_ids
        room = limits.max_episode_tokens - len(token_ids)
        if turn == limits.max_turns or room < 1:
            upcoming = Stop.TURN_LIMIT if turn == limits.max_turns else Stop.TOKEN_LIMIT
            break
        noise_seed = seed_from("turn", seed, task_id, replicate, turn, *stream)
        sample = yield Prompt(token_ids, min(room, limits.max_turn_tokens), noise_seed, speaker)
        token_ids += sample.token_ids
        message = dialogue.parse(sample.token_ids)
        calls = transcript.act(message.actions, message.speech, message.hands_over)
        # The user reacts before the turn is scored, so that what they do counts toward it.
        upcoming = yield from dialogue.next_context(message, calls, transcript)
        transcript.end_turn(
            calls=calls,
            context=context.text,
            text=message.text,
            speech=message.speech,
            parse_error=message.parse_error,
            context_ids=context.token_ids,
            sampled_ids=sample.token_ids,
            logprobs=sample.logprobs,
        )
        if environment.exhausted:
            upcoming = Stop.BENCHMARK_LIMIT
    return transcript.episode(task_id, seed, replicate, upcoming)


def play_cached(
    cache: PromptCache,
    begin: Callable[[], tuple[Environment, Dialogue]],
    limits: SamplingSettings,
    *,
    task_id: str,
    seed: int,
    replicate: int,
    speaker: str = "base",
    stream: Sequence[str | int] = (),
) -> SamplingCoroutine[Episode]:
    """Play one episode as a coroutine, like `play`, but skip tool calls whose outcome is cached.

    `cache` maps the agent's turns so far, on this task, to the next prompt or the finished episode.
    Policies and seeds mostly sample the same turns, so this saves most tool calls. It is valid only
    where the agent's tokens decide all that happens, so not with a simulated user. `begin` makes
    the environment and the dialogue, and is called at the first miss.
    """
    samples: list[Sample] = []
    history: tuple[tuple[int, ...], ...] = ()
    live: SamplingCoroutine[Episode] | None = None
    sent = 0  # how many of the samples `live` has been sent
    while True:
        if history not in cache:
            try:
                if live is None:
                    live = play(*begin(), limits, task_id=task_id, seed=seed, replicate=replicate)
                    prompt = next(live)
                for sample in samples[sent:]:
                    prompt = live.send(sample)
                cache[history], sent = prompt, len(samples)
            except StopIteration as end:
                cache[history] = end.value
        cached = cache[history]
        if isinstance(cached, Episode):
            pairs = zip(cached.turns, samples, strict=True)
            turns = tuple(replace(turn, logprobs=sample.logprobs) for turn, sample in pairs)
            return replace(cached, seed=seed, replicate=replicate, turns=turns)
        noise_seed = seed_from("turn", seed, task_id, replicate, len(samples), *stream)
        samples.append((yield Prompt(cached.token_ids, cached.max_tokens, noise_seed, speaker)))
        history += (samples[-1].token_ids,)


def roll_out(
    engine: Engine, plays: Iterable[tuple[Name, SamplingCoroutine[Result]]], slots: int
) -> Iterator[dict[Name, Result]]:
    """Run episodes on a sampling engine, up to `slots` at a time, so that their turns are batched.

    `plays` pairs a name with each episode's coroutine. Whenever some episodes end, this yields a
    dict of their results by name, and starts others in their place.
    """
    waiting = iter(plays)
    running: dict[int, tuple[Name, SamplingCoroutine[Result]]] = {}
    ended: dict[Name, Result] = {}

    def advance(slot: int, sample: Sample | None) -> None:
        name, episode = running[slot]
        try:
            engine.submit(slot, next(episode) if sample is None else episode.send(sample))
        except StopIteration as end:
            ended[name] = end.value
            del running[slot]

    while True:
        free = [slot for slot in range(slots) if slot not in running]
        for slot, upcoming in zip(free, waiting, strict=False):
            running[slot] = upcoming
            advance(slot, None)
        if not running and not ended:
            return
        if running:
            for slot, sample in sorted(engine.collect().items()):
                advance(slot, sample)
        if ended:
            yield ended
            ended = {}


def roll_out_in_groups(
    engine: Engine, plays: Iterable[tuple[Name, SamplingCoroutine[Result]]], slots: int, size: int
) -> Iterator[dict[Name, Result]]:
    """Run episodes on an engine in groups of `size`, and yield each group's results by name.

    `plays` pairs a name with each episode's coroutine, and up to `slots` of them run at a time.

    Rounding depends on which episodes share a forward pass or a cache. Groups share neither, so a
    run that resumes after any group gives the same bytes as one that was never interrupted.
    """
    waiting = iter(plays)
    while True:
        batches = roll_out(engine, islice(waiting, size), slots)
        group = {name: episode for ended in batches for name, episode in ended.items()}
        if not group:
            return
        yield group
        engine.clear_cache()
