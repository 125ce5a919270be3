"""The tasks on which a pretrained model is sampled: those that come with a benchmark."""

import logging
from collections.abc import Mapping

from turncredit.benchmarks.catalogue import open_benchmark
from turncredit.benchmarks.interface import Benchmark, ChatEnvironment, TaskFacts
from turncredit.benchmarks.split import (
    held_out_sets,
    set_aside,
    training_pool,
    training_tasks,
    with_variance,
)
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.policies.chat.dialogue import ChatDialogue, SimulatedUser
from turncredit.policies.chat.short import ShortDialogue, ShortRendering
from turncredit.policies.chat.template import ChatTemplate
from turncredit.policies.hub import model_folder
from turncredit.policies.interface import Dialogue, Speaker
from turncredit.seeding import seed_from
from turncredit.settings.sampling import FineTunedSample, OwnTasksSample
from turncredit.stages.context import StageContext
from turncredit.stages.sample import BatchTasks, Stream

log = logging.getLogger(__name__)


def batch_tasks(settings: OwnTasksSample, context: StageContext) -> BatchTasks:
    """Choose which of a benchmark's published tasks a batch of rollouts is sampled on.

    Returns their ids, with a function that sets up a new episode on any of them. The model is
    prompted by its own chat template, unless we fine-tuned it on a terse `User:`/`Agent:` format.
    """
    benchmark = open_benchmark(context.inputs["benchmark"], settings.tasks.source)
    if isinstance(settings, FineTunedSample):
        return _fine_tuned_tasks(settings, context, benchmark)
    template = ChatTemplate(model_folder(context.inputs["policy"]), **dict(settings.model))
    user, speaker = settings.user, None
    if user:
        folder = model_folder(context.inputs["user"])
        user_template = ChatTemplate(folder, **dict(user.model))
        speaker = Speaker(folder, None, user.temperature, user_template.stop_ids)

    def begin(task_id: str, replicate: int, stream: Stream) -> tuple[ChatEnvironment, Dialogue]:
        environment, simulated = benchmark.environment(task_id), None
        if user and environment.user_briefing:
            limits = user.max_turn_tokens, settings.sampling.max_episode_tokens
            seed = seed_from("user", settings.seed, task_id, replicate, *stream)
            simulated = SimulatedUser(environment.user_briefing, user_template, *limits, seed)
        return environment, ChatDialogue(environment, template, simulated)

    tasks = _task_ids(settings, context, benchmark.task_facts())
    return BatchTasks(tasks, template.stop_ids, begin, speaker)


def _fine_tuned_tasks(
    settings: FineTunedSample, context: StageContext, benchmark: Benchmark
) -> BatchTasks:
    rendering = ShortRendering(context.inputs["policy"], settings.result_tokens)
    parts = set_aside(benchmark.task_facts(), **dict(settings.set_aside))

    def begin(task_id: str, replicate: int, stream: Stream) -> tuple[ChatEnvironment, Dialogue]:
        environment = benchmark.environment(task_id)
        return environment, ShortDialogue(environment, rendering)

    tasks = parts.pilot if settings.purpose == "pilot" else _task_ids(settings, context, parts.rest)
    return BatchTasks(tasks, rendering.stop_ids, begin)


def _task_ids(
    settings: OwnTasksSample, context: StageContext, facts: Mapping[str, TaskFacts]
) -> list[str]:
    """Choose the ids of the tasks to sample a batch on, among the benchmark's tasks in `facts`.

    By `settings.purpose` they are held-out tasks, training tasks, or candidates for training, which
    are sampled first to find those whose rewards vary within a group.
    """
    split, count = settings.tasks, settings.shape.tasks
    sets = held_out_sets(facts, split, settings.held_out_tasks, settings.held_out_set)
    if settings.purpose == "held_out":
        return sets[-1]
    pool = training_pool(facts, split, [task for tasks in sets for task in tasks], needed=count)
    if settings.purpose == "screen":
        return pool[:count]
    varying = []
    if "screen" in context.inputs:
        varying = with_variance(read_episodes(context.inputs["screen"] / EPISODES_FILE))
        if len(varying) < count:
            log.warning(
                "only %d tasks passed the screen, so others make up %d", len(varying), count
            )
    update = [settings.update] if settings.update else []
    return training_tasks(pool, varying, count, settings.seed, *update)
