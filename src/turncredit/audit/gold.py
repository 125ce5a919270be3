"""Say what an episode should have done, and why the verifier failed it."""

from collections.abc import Sequence
from pathlib import Path

from turncredit.benchmarks.catalogue import TaskSource, open_benchmark, spec_of
from turncredit.benchmarks.compact import RequestBatch, open_world
from turncredit.benchmarks.interface import Action
from turncredit.credit.turn_kinds import user_turns
from turncredit.episodes.record import Episode, Stop
from turncredit.store.record import Record

GoldCalls = Sequence[Sequence[Action]]  # by user turn


def gold_calls(sampling: Record, task_id: str) -> GoldCalls:
    """Return the tool calls of a task's correct solution, in a list for each user turn.

    `sampling` is the record.json of a batch with that task. The result is empty if the benchmark
    has no solutions, or has not been fetched.
    """
    settings, folder = sampling["settings"], Path(sampling["inputs"]["benchmark"])
    if not folder.is_dir():
        return []
    if "tasks" not in settings:
        batch = RequestBatch(**settings)
        request = next(request for request in batch.generate(folder) if request.id == task_id)
        return open_world(batch.benchmark, folder).gold_turns(request)
    source = TaskSource(**settings["tasks"])
    if not spec_of(source.benchmark).has_references:
        return []
    turns: list[list[Action]] = [[]]
    for step in open_benchmark(folder, source).reference(task_id):
        turns[-1] += step.actions
        if not step.actions:  # the agent speaks, which ends the user's turn
            turns.append([])
    return turns


def reason_for(episode: Episode, gold_by_user_turn: GoldCalls = ()) -> str:
    """Say in words why the verifier failed an episode, or that it passed.

    If the benchmark checks each user turn, pass the correct solution's calls for each user turn.
    """
    if episode.success:
        return "every check passed"
    if episode.stop is not Stop.FINISHED:
        return f"it did not finish: {episode.stop.replace('_', ' ')}"
    gains = zip(user_turns(episode), episode.progress_deltas, strict=True)
    passed = {user_turn for user_turn, gain in gains if gain > 0}
    if failed := [n + 1 for n, gold in enumerate(gold_by_user_turn) if gold and n not in passed]:
        return f"its state or results differ from gold's after user turns {failed}"
    if episode.state_match:
        return "the state is right, but a check of what was said or called failed"
    if episode.training_support == 1:
        return "it made all of gold's changes, and others too"
    return f"the final state is wrong: it has {episode.training_support:.0%} of what is wanted"
