"""The rollout loop: many episodes side by side, one batched request a turn."""

from collections.abc import Generator, Iterable
from dataclasses import asdict
from itertools import islice

from turncredit.benchmarks.interface import Environment
from turncredit.episodes.record import Episode, Stop, Turn
from turncredit.policies.interface import Dialogue, Engine, Prompt, Sample
from turncredit.seeding import seed_from
from turncredit.settings.sampling import SamplingSettings

# An episode in progress: it asks for turns, and returns its record.
Play = Generator[Prompt, Sample, Episode]


def play(
    environment: Environment,
    dialogue: Dialogue,
    limits: SamplingSettings,
    *,
    task_id: str,
    seed: int,
    replicate: int,
) -> Play:
    turns: list[Turn] = []
    token_ids: tuple[int, ...] = ()
    context = dialogue.opening()
    stop = Stop.TURN_LIMIT
    while len(turns) < limits.max_turns:
        token_ids += context.token_ids
        room = limits.max_episode_tokens - len(token_ids)
        if room < 1:
            stop = Stop.TOKEN_LIMIT
            break
        # The noise does not depend on the policy, so every arm meets the same random numbers.
        noise_seed = seed_from("turn", seed, task_id, replicate, len(turns))
        sample = yield Prompt(token_ids, min(room, limits.max_turn_tokens), noise_seed)
        token_ids += sample.token_ids
        message = dialogue.parse(sample.token_ids)
        calls = tuple(environment.execute(action) for action in message.actions)
        turns.append(
            Turn(
                calls=calls,
                progress=environment.progress,
                state_hash=environment.state_hash,
                context=context.text,
                text=message.text,
                parse_error=message.parse_error,
                context_ids=context.token_ids,
                sampled_ids=sample.token_ids,
                logprobs=sample.logprobs,
            )
        )
        if message.final:
            stop = Stop.FINISHED
            break
        context = dialogue.reply(message, calls)
    grade = environment.grade(finished=stop is Stop.FINISHED)
    return Episode(task_id, seed, replicate, tuple(turns), stop, **asdict(grade))


def roll_out(engine: Engine, plays: Iterable[Play], batch_episodes: int) -> list[Episode]:
    """Run every episode to its end, and return them in the order given."""
    episodes: list[Episode] = []
    waiting = iter(plays)
    while batch := list(islice(waiting, batch_episodes)):
        episodes += _run_batch(engine, batch)
    return episodes


def _run_batch(engine: Engine, plays: list[Play]) -> list[Episode]:
    ended: dict[int, Episode] = {}
    samples: dict[int, Sample] = {}
    while True:
        prompts = {}
        for slot, episode in enumerate(plays):
            if slot not in ended:
                try:
                    prompts[slot] = episode.send(samples[slot]) if samples else next(episode)
                except StopIteration as end:
                    ended[slot] = end.value
        if not prompts:
            return [ended[slot] for slot in range(len(plays))]
        samples = engine.sample(prompts)
