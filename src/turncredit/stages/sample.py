"""The stages that sample one seed's episodes: to train on, to evaluate, or to choose tasks."""

import logging
import shutil
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from turncredit.benchmarks.interface import Environment
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes, write_episodes
from turncredit.errors import InputError
from turncredit.policies.hub import model_folder
from turncredit.policies.interface import USER, Dialogue, SamplingCoroutine, Speaker
from turncredit.policies.rollout import PromptCache, play, play_cached, roll_out, roll_out_in_groups
from turncredit.section import Section
from turncredit.settings.sampling import GeneratedSample, SampleSettings
from turncredit.stages.context import StageContext
from turncredit.training.diagnostics import KEPT_FILE, read_diagnostics

log = logging.getLogger(__name__)
Name = tuple[str, str, int]  # policy, task and replicate
Stream = Sequence[str | int]  # names an episode's random numbers. Empty: the usual ones
_SECONDS_BETWEEN_REPORTS = 30
_BATCHES_A_GROUP = 4  # with more, slots idle less and an interruption loses more


@dataclass(frozen=True)
class BatchTasks:
    """The tasks on which a batch of rollouts is sampled, and a function to set up each episode."""

    task_ids: Sequence[str]
    stop_ids: Sequence[int]
    """The tokens that end a turn of the agent's."""
    begin: Callable[[str, int, Stream], tuple[Environment, Dialogue]]
    """Makes an episode's environment and dialogue, from its task, replicate and stream."""
    user: Speaker | None = None
    """The model that plays the user, if one does."""
    prompt_caches: Mapping[str, PromptCache] | None = None
    """A cache for `play_cached` by task, if nothing but the agent is random."""


class PartSettings(Section):
    """The settings for copying one policy's episodes out of a batch that evaluated several."""

    policy: str
    """The name of an arm, or "base"."""


def sample(settings: SampleSettings, context: StageContext, out: Path) -> None:
    """Sample one policy's episodes for one seed: to train on, to evaluate, or to pick tasks by.

    Reads the input folders `policy` (the base model) and `benchmark`. Optional inputs are `adapter`
    (a trained LoRA), `user` (the model that plays the user) and `screen` (earlier episodes, whose
    tasks with varying rewards are preferred for training).
    Writes `episodes.parquet`, which has no rows if the adapter's training diverged.
    """
    episodes = sample_batch(settings, context, {"policy": context.inputs.get("adapter")})
    write_episodes(episodes["policy"], out / EPISODES_FILE)


def common_batch(settings: SampleSettings, context: StageContext, out: Path) -> None:
    """Sample evaluation episodes of a base policy and all its trained adapters in one vLLM batch.

    vLLM does not repeat bit for bit, so policies from separate batches would not be comparable.
    Reads the input folders `policy`, `benchmark`, `adapter/NAME` for each training method that is
    compared, and `user` if a model plays the user.
    Writes `NAME.parquet` for each policy. For an adapter that was trained in 16 bits it also writes
    `NAME.kept.json`, with the share of its effect that survived the server's rounding.
    """
    adapters = {name: context.inputs.get(f"adapter/{name}") for name in settings.policies}
    for name, episodes in sample_batch(settings, context, adapters).items():
        write_episodes(episodes, out / f"{name}.parquet")
        if (kept := context.scratch / name / KEPT_FILE).exists():  # which the engine measured
            shutil.copyfile(kept, out / f"{name}.{KEPT_FILE}")


def from_batch(settings: PartSettings, context: StageContext, out: Path) -> None:
    """Copy one policy's episodes out of a batch that evaluated several, into their own folder.

    Reads the input folder `batch`, the output of `common_batch`.
    Writes `episodes.parquet`, and `kept.json` (how much of the policy's update survived vLLM's
    rounding) if that was measured.
    """
    shutil.copyfile(context.inputs["batch"] / f"{settings.policy}.parquet", out / EPISODES_FILE)
    if (kept := context.inputs["batch"] / f"{settings.policy}.{KEPT_FILE}").exists():
        shutil.copyfile(kept, out / KEPT_FILE)


def parts_of(settings: SampleSettings) -> tuple[str, str]:
    """Return the import paths of the two modules that sampling with these settings needs.

    The first chooses the tasks, and the second runs the model on PyTorch or vLLM. They are imported
    by name, so that an edit to one invalidates only the cached episodes that used it.
    """
    tasks = "generated" if isinstance(settings, GeneratedSample) else "own_tasks"
    return f"{__package__}.{tasks}", f"{__package__}.on_{settings.engine}"


def sample_batch(
    settings: SampleSettings, context: StageContext, adapters: Mapping[str, Path | None]
) -> dict[str, list[Episode]]:
    """Sample several policies on the same tasks, and return each one's episodes by its name.

    `adapters` maps a policy's name to its adapter's folder, or to None for the base model. A
    policy whose update diverged gets no episodes. Finished episodes are saved in the scratch
    folder, from which an interrupted call resumes.
    """
    usable = {n: a for n, a in adapters.items() if not (a and read_diagnostics(a)["diverged"])}
    if not usable:
        return {policy: [] for policy in adapters}
    tasks: BatchTasks = import_module(parts_of(settings)[0]).batch_tasks(settings, context)
    replicates = range(settings.shape.episodes_per_task)
    # Policies alternate, so that a drift over the batch falls on all of them alike.
    names = [(policy, t, r) for t in tasks.task_ids for r in replicates for policy in usable]
    episodes = dict(_saved_episodes(context.scratch))
    if episodes:
        log.info("resuming with %d of %d episodes", len(episodes), len(names))
    reported = time.monotonic()
    for ended in _play(settings, context, tasks, usable, names, done=set(episodes)):
        episodes |= ended
        if len(episodes) < len(names):
            _save(ended, context.scratch)
        if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
            log.info("%d episodes of %d have ended", len(episodes), len(names))
            reported = time.monotonic()
    return {policy: [episodes[name] for name in names if name[0] == policy] for policy in adapters}


def _play(
    settings: SampleSettings,
    context: StageContext,
    tasks: BatchTasks,
    adapters: Mapping[str, Path | None],
    names: list[Name],
    done: set[Name],
) -> Iterator[dict[Name, Episode]]:
    limits, model = settings.sampling, model_folder(context.inputs["policy"])
    base = Speaker(model, None, limits.temperature, tasks.stop_ids)
    speakers = {name: replace(base, adapter=adapter) for name, adapter in adapters.items()}
    if tasks.user:
        speakers[USER] = tasks.user

    def begin(policy: str, task_id: str, replicate: int) -> SamplingCoroutine[Episode]:
        stream = settings.streams.get(policy, ())
        parts = partial(tasks.begin, task_id, replicate, stream)
        who: dict[str, Any] = {"task_id": task_id, "seed": settings.seed, "replicate": replicate}
        who |= {"speaker": policy, "stream": stream}
        if tasks.prompt_caches is None:
            return play(*parts(), limits, **who)
        return play_cached(tasks.prompt_caches[task_id], parts, limits, **who)

    on_vllm = settings.engine == "vllm"
    slots = min(context.vllm["episodes"] if on_vllm else limits.batch_episodes, len(names))
    open_engine = import_module(parts_of(settings)[1]).open_engine
    with open_engine(settings, context, speakers, slots) as engine:
        plays = ((name, begin(*name)) for name in names if name not in done)
        if on_vllm:  # which never repeats bit for bit, so groups would gain nothing
            yield from roll_out(engine, plays, slots)
        else:
            # A miniature is as fast in a batch that has thinned out, so it needs no refills.
            batches = _BATCHES_A_GROUP if settings.model else 1
            yield from roll_out_in_groups(engine, plays, slots, batches * slots)


def _save(ended: Mapping[Name, Episode], scratch: Path) -> None:
    by_policy = defaultdict(list)
    for (policy, *_), episode in ended.items():
        by_policy[policy].append(episode)
    for policy, episodes in by_policy.items():
        (scratch / policy).mkdir(parents=True, exist_ok=True)
        write_episodes(episodes, scratch / policy / f"{uuid.uuid4().hex}.parquet")


def _saved_episodes(scratch: Path) -> Iterator[tuple[Name, Episode]]:
    for file in sorted(scratch.glob("*/*.parquet")):
        with suppress(InputError):  # a file that was cut short lacks Parquet's footer
            for episode in read_episodes(file):
                yield (file.parent.name, episode.task_id, episode.replicate), episode
