"""The rollout loop, for every benchmark, model and engine."""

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
# Of one task: by the agent's turns so far, what it is asked next, or how the episode ended.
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
    """Another `stream` gives the same seed other random numbers."""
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
        noise_seed = _noise_seed(seed, task_id, replicate, turn, stream)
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
    memory: PromptCache,
    begin: Callable[[], tuple[Environment, Dialogue]],
    limits: SamplingSettings,
    *,
    task_id: str,
    seed: int,
    replicate: int,
    speaker: str = "base",
    stream: Sequence[str | int] = (),
) -> SamplingCoroutine[Episode]:
    """As `play`, for a task on which all that happens follows from the agent's tokens.

    Arms and seeds mostly say the same, so its tools run only once an episode says something new.
    """
    samples: list[Sample] = []
    said: tuple[tuple[int, ...], ...] = ()
    talk: SamplingCoroutine[Episode] | None = None
    told = 0  # how many of the samples `talk` has had
    while True:
        if said not in memory:
            try:
                if talk is None:
                    talk = play(*begin(), limits, task_id=task_id, seed=seed, replicate=replicate)
                    prompt = next(talk)
                for sample in samples[told:]:
                    prompt = talk.send(sample)
                memory[said], told = prompt, len(samples)
            except StopIteration as end:
                memory[said] = end.value
        if isinstance(known := memory[said], Episode):
            pairs = zip(known.turns, samples, strict=True)
            turns = tuple(replace(turn, logprobs=sample.logprobs) for turn, sample in pairs)
            return replace(known, seed=seed, replicate=replicate, turns=turns)
        noise_seed = _noise_seed(seed, task_id, replicate, len(samples), stream)
        samples.append((yield Prompt(known.token_ids, known.max_tokens, noise_seed, speaker)))
        said += (samples[-1].token_ids,)


def roll_out(
    engine: Engine, plays: Iterable[tuple[Name, SamplingCoroutine[Result]]], slots: int
) -> Iterator[dict[Name, Result]]:
    """Run up to `slots` episodes side by side, yield them as they end, and refill their slots."""
    waiting = iter(plays)
    running: dict[int, tuple[Name, SamplingCoroutine[Result]]] = {}
    ended: dict[Name, Result] = {}

    def advance(slot: int, sample: Sample | None) -> None:
        name, talk = running[slot]
        try:
            engine.submit(slot, next(talk) if sample is None else talk.send(sample))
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
    """Yield `size` episodes at a time. A run that resumes after any group gives the same bytes.

    Rounding depends on what shares a pass or a cache, so no group overlaps with another.
    """
    waiting = iter(plays)
    while group := {
        name: episode
        for ended in roll_out(engine, islice(waiting, size), slots)
        for name, episode in ended.items()
    }:
        yield group
        engine.forget()


def _noise_seed(
    seed: int, task_id: str, replicate: int, turn: int, stream: Sequence[str | int]
) -> int:
    """It does not depend on the policy, so every arm meets the same random numbers."""
    return seed_from("turn", seed, task_id, replicate, turn, *stream)
