"""The work of the rollout cases: a batch of `small` again, with its contexts and turn lengths.

The model samples freely but never stops early, and what it reads next does not depend on what it
said. So every engine reads the same tokens, and samples as many.
"""

import time
from pathlib import Path

from perf.case import Measurement
from perf.study import built, inputs_of
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.policies.interface import Engine, Prompt, SamplingCoroutine
from turncredit.policies.rollout import roll_out
from turncredit.seeding import seed_from

TEMPERATURE = 0.7
DESCRIPTION = (
    "The 24 BFCL episodes of small's first batch side by side, on all 30 layers of its fine-tuned "
    "SmolLM2-135M, in float32"
)


def prepared() -> tuple[Path, list[Episode]]:
    """Return the folder of `small`'s fine-tuned model, and its first batch of episodes."""
    (rollouts,) = built(["rollouts"]).values()
    return inputs_of(rollouts)["policy"], read_episodes(rollouts / EPISODES_FILE)


def measure_engine(engine: Engine, episodes: list[Episode]) -> Measurement:
    started = time.perf_counter()
    ended = roll_out(engine, enumerate(map(_replayed, episodes)), len(episodes))
    tokens = sum(length for batch in ended for length in batch.values())
    sampled = tokens - sum(len(turn.context_ids) for episode in episodes for turn in episode.turns)
    return Measurement(time.perf_counter() - started, {"tokens": tokens, "sampled_tokens": sampled})


def _replayed(episode: Episode) -> SamplingCoroutine[int]:
    token_ids: tuple[int, ...] = ()
    for index, turn in enumerate(episode.turns):
        token_ids += turn.context_ids
        seed = seed_from(episode.task_id, episode.replicate, index)
        token_ids += (yield Prompt(token_ids, len(turn.sampled_ids), seed)).token_ids
    return len(token_ids)
