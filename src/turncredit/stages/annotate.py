"""The stage that runs a credit scheme's critic or judge on one seed's rollouts."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from turncredit.benchmarks.catalogue import open_benchmark
from turncredit.benchmarks.interface import Action
from turncredit.credit.assign import annotate_batch, rewards_of
from turncredit.credit.group import Batch, GoldCalls
from turncredit.credit.storage import ANNOTATIONS_FILE, write_annotations
from turncredit.credit.tracks import Track, seen_on
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.file_watch import watching
from turncredit.policies.hub import model_folder
from turncredit.seeding import seed_from
from turncredit.settings.sampling import FineTunedSample, GeneratedSample, OwnTasksSample
from turncredit.stages.context import StageContext
from turncredit.stages.credit import SchemeFiles, load_scheme
from turncredit.user_code import read_sources


class AnnotateSettings(SchemeFiles):
    """The settings for running a credit scheme's critic or judge on one seed's rollouts."""

    scheme: str
    """The name of a built-in credit scheme, or the path of a user's file."""
    reward: str
    """Which of an episode's scores the scheme is given as its reward."""
    track: Track = "turn_rewards"
    """What the scheme may see. "terminal" hides per-turn scores and the task's correct calls."""
    sampled: GeneratedSample | FineTunedSample | OwnTasksSample
    """The settings that the rollouts were sampled with, which give their seed and tasks."""


def annotate(settings: AnnotateSettings, context: StageContext, out: Path) -> None:
    """Run a credit scheme's `annotate` function, such as a judge, once on one seed's rollouts.

    Advantages are computed later from its result, which all variants of the scheme share.
    Reads the input folders `rollouts`, `policy` (the model that sampled them) and `benchmark` (for
    the tasks' reference solutions).
    Writes `annotations.parquet`, with the function's value for each episode.
    """
    policy, seed = model_folder(context.inputs["policy"]), settings.sampled.seed
    imports = read_sources(settings.scheme).imports if settings.sources else ()
    if {"torch", "transformers"} & {name.partition(".")[0] for name in imports}:
        import_module("torch").manual_seed(seed_from("scheme", seed))
    scheme = load_scheme(settings.scheme, settings, seed, only="annotate", given=[policy])
    episodes = read_episodes(context.inputs["rollouts"] / EPISODES_FILE)
    gold = cache(partial(_gold_calls_by_task, settings.sampled, context.inputs["benchmark"]))

    @watching(None)  # the benchmark's files have a key of their own
    def gold_calls(task_id: str) -> GoldCalls:
        return gold()(task_id)

    rewards = rewards_of(episodes, settings.reward)
    oracle = _withheld if settings.track == "terminal" else gold_calls
    seen = seen_on(settings.track, episodes, rewards)
    batch = Batch(seen, rewards, policy, context.device, oracle)
    write_annotations(annotate_batch(batch, scheme), out / ANNOTATIONS_FILE)


def _withheld(task_id: str) -> GoldCalls:
    raise PermissionError("gold calls would give turn rewards away, so `track: terminal` has none")


def _gold_calls_by_task(
    sampled: GeneratedSample | OwnTasksSample, folder: Path
) -> Callable[[str], GoldCalls]:
    """Return a function from a task's id to the tool calls of the task's correct solution."""
    if isinstance(sampled, OwnTasksSample):
        reference = open_benchmark(folder, sampled.tasks.source).reference
        return lambda task: _calls(action for step in reference(task) for action in step.actions)
    requests = {request.id: request for request in sampled.generate(folder)}
    return lambda task: _calls(requests[task].gold_actions)


def _calls(actions: Iterable[Action]) -> GoldCalls:
    return [(action.name, action.arguments) for action in actions]
