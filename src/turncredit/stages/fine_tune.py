"""The stage that fine-tunes a pretrained model on a benchmark's own solutions."""

import logging
import sys
from pathlib import Path

from transformers import AutoTokenizer

from turncredit.benchmarks.catalogue import open_benchmark
from turncredit.benchmarks.interface import Benchmark
from turncredit.benchmarks.split import set_aside
from turncredit.episodes.record import Episode
from turncredit.policies.chat.short import ShortDialogue, ShortRendering
from turncredit.policies.hub import model_folder
from turncredit.policies.interface import Sample
from turncredit.policies.loading import load_policy
from turncredit.policies.rollout import play
from turncredit.settings.sampling import SamplingSettings
from turncredit.settings.warm_start import TuningSettings
from turncredit.stages.context import StageContext
from turncredit.training import fine_tuning

log = logging.getLogger(__name__)
_NO_LIMITS = SamplingSettings.model_construct(
    max_turns=sys.maxsize, max_turn_tokens=sys.maxsize, max_episode_tokens=sys.maxsize
)


def fine_tune(settings: TuningSettings, context: StageContext, out: Path) -> None:
    """Fine-tune a small pretrained model on a benchmark's solutions, so that it earns some reward.

    It trains on the tasks that are set aside for this, where the solution passes the verifier.

    Reads the input folders `model` and `benchmark`. Writes the fine-tuned model and its tokenizer,
    in Transformers' format.
    """
    folder = model_folder(context.inputs["model"])
    benchmark = open_benchmark(context.inputs["benchmark"], settings.tasks)
    rendering = ShortRendering(folder, settings.result_tokens)
    tasks = set_aside(benchmark.task_facts(), **dict(settings.set_aside)).fine_tuning
    episodes = [demonstrate(benchmark, task, rendering) for task in tasks]
    faultless = [episode for episode in episodes if episode.success]
    log.info("%d reference trajectories, of which %d pass", len(episodes), len(faultless))
    model = load_policy(folder, "cpu", "float32")
    fine_tuning.fine_tune(model, faultless, **dict(settings.training))
    model.save_pretrained(out)
    AutoTokenizer.from_pretrained(folder).save_pretrained(out)


def demonstrate(benchmark: Benchmark, task_id: str, rendering: ShortRendering) -> Episode:
    """Play a task's correct solution through the rollout loop, as though a model had sampled it."""
    environment = benchmark.environment(task_id)
    dialogue = ShortDialogue(environment, rendering)
    playing = play(environment, dialogue, _NO_LIMITS, task_id=task_id, seed=0, replicate=0)
    next(playing)
    try:
        for step in benchmark.reference(task_id):
            playing.send(Sample(rendering.turn_ids(step), ()))
    except StopIteration as end:
        episode: Episode = end.value
        return episode
    raise AssertionError(f"{task_id}: the user has more to ask than the reference answers")
