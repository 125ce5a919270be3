"""Show the episodes behind a table, for `turncredit episode`: as a list, or one turn by turn."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.table import Column, Table

from turncredit.audit.gold import gold_calls, reason_for
from turncredit.audit.stored_run import StoredRun
from turncredit.benchmarks.catalogue import spec_of
from turncredit.credit.assign import Credit
from turncredit.credit.storage import CREDIT_FILE
from turncredit.episodes.record import Call, Episode
from turncredit.errors import InputError
from turncredit.results.terminal import plain_console, plain_table
from turncredit.settings.layers import unknown
from turncredit.store.inventory import holds_episodes, short_name, without_key
from turncredit.wording import counted, listed

_RESULT_CHARACTERS = 300


def find_episodes(run: StoredRun, source: str, experiment: str | None = None) -> str:
    """Return the folder in data/ of the batch that a user named, such as `rollouts/base/seed1`.

    Only batches behind `run`'s table count. If several experiments have that seed, the first is
    meant, unless `experiment` names another.
    """
    names = [name for name, _ in run.record["settings"]["experiments"]]
    if experiment not in (None, *names):
        raise InputError(f"{run.table}: {unknown('experiment', str(experiment), names)}")
    stems = {path: without_key(short_name(path)) for path in run.versions if holds_episodes(path)}
    found = [p for p in stems if Path(source).as_posix() in (p, short_name(p), stems[p])]
    if not experiment:
        found = [path for path in found if not run.leaves_out(path)] or found
        if len(found) == 1:
            return found[0]
    for name in [experiment] if experiment else names:
        for label, path in run.record["inputs"].items():
            if label.split("/")[1:2] == [name] and label.endswith(source.rpartition("seed")[2]):
                if label.startswith("train/"):
                    path = run.record_of(path)["inputs"]["rollouts"]
                if path in found:
                    return path
    one_of_each = {Path(stem).parent: stem for stem in reversed(stems.values())}
    hints = [short_name(path) for path in found] or sorted(one_of_each.values(), reverse=True)
    whose = f" in {experiment}" if experiment else ""
    raise InputError(f"{run.table}: rests on no {source!r}{whose}; try {listed(hints, 20)}")


def print_listing(path: str, episodes: Sequence[Episode]) -> None:
    """Print a line for each episode, with its task, its length and its scores."""
    table = plain_table("task", "replicate", "turns", "stop", "support", "success")
    for episode in episodes:
        cells = episode.replicate, len(episode.turns), episode.stop, f"{episode.support:.2f}"
        table.add_row(episode.task_id, *map(str, cells), _yes_or_no(episode.success))
    console = plain_console()
    console.print(table)
    console.print(f"\n{counted(len(episodes), 'episode')} in {path}.")
    console.print("Add --task TASK --replicate N to read one.")


def show_episode(run: StoredRun, path: str, task: str, replicate: int, full: bool) -> None:
    """Print one episode of the batch at `path`, why it passed or failed, and the correct calls."""
    episodes = run.episodes(path)
    indices = {e.replicate: index for index, e in enumerate(episodes) if e.task_id == task}
    if not indices:
        tasks = list(dict.fromkeys(episode.task_id for episode in episodes))
        raise InputError(f"{path}: has no task {task!r}; its tasks are {listed(tasks)}")
    if replicate not in indices:
        raise InputError(f"{path}: task {task} has replicates {min(indices)} to {max(indices)}")
    index = indices[replicate]
    credits = {arm: batch[index] for arm, batch in _credit_by_arm(run, path).items()}
    print_episode(path, episodes[index], credits, full)

    sampling = run.record_of(run.record_of(path)["inputs"].get("batch", path))
    settings, gold = sampling["settings"], gold_calls(sampling, task)
    is_checked_by_turn = spec_of(settings.get("tasks", settings)["benchmark"]).k_counts_writes
    reason = reason_for(episodes[index], gold if is_checked_by_turn else [])
    console = plain_console()
    console.print(f"\nThe verifier: {reason}.", style="bold")
    for number, actions in enumerate(gold, start=1):
        for action in actions:
            arguments = json.dumps(action.arguments, ensure_ascii=False)
            console.print(f"gold, user turn {number}: {action.name} {arguments}")


def _credit_by_arm(run: StoredRun, rollouts: str) -> dict[str, list[Credit]]:
    """Read the per-turn advantages of each arm that was trained on the batch at `rollouts`."""
    seed, credits = without_key(Path(rollouts).name), {}
    for path in run.versions:
        is_alike = short_name(path).startswith("credit/") and without_key(Path(path).name) == seed
        is_here = is_alike and not run.leaves_out(path, CREDIT_FILE)
        if is_here and run.record_of(path)["inputs"]["rollouts"] == rollouts:
            arm = Path(path).parent.name
            # Two experiments may run one arm under different rules, so add the start of its key.
            credits[f"{arm} {path[-16:-12]}" if arm in credits else arm] = run.credit(path)
    return credits


def print_episode(path: str, episode: Episode, credits: Mapping[str, Credit], full: bool) -> None:
    """Print an episode turn by turn, with the advantage that each arm gave to each turn."""
    console = plain_console()
    console.print(f"{path}: task {episode.task_id}, replicate {episode.replicate}", style="bold")
    console.print(
        f"{episode.stop} after {counted(len(episode.turns), 'turn')}; support {episode.support:.3f}"
        f", S {episode.training_support:.3f}, success {_yes_or_no(episode.success)}"
    )
    for index, turn in enumerate(episode.turns):
        delta = episode.progress_deltas[index]
        console.print(f"\nTurn {index + 1}   ΔS {delta:+.3f}   S {turn.progress:.3f}", style="bold")
        by_user = [made.call for made in episode.user_calls if made.turns_before == index + 1]
        advantages = [f"{arm}={c.turn_advantages[index]:+z.3f}" for arm, c in credits.items()]
        table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
        for label, text in (
            ("read", turn.context),
            ("said", turn.text),
            ("malformed", turn.parse_error),
            *_call_lines("", turn.calls, full),
            *_call_lines("user's ", by_user, full),
            ("advantage", "  ".join(advantages)),
        ):
            if text:
                table.add_row(label, text)
        console.print(table)
    table = plain_table("arm", "reward", "A", "Σ|a|", "by the no-progress rule")
    for arm, credit in credits.items():
        budget = abs(credit.turn_advantages).sum()
        numbers = f"{credit.reward:.3f}", f"{credit.advantage:+.3f}", f"{budget:.3f}"
        table.add_row(arm, *numbers, _yes_or_no(credit.no_progress))
    console.print()
    console.print(table if credits else "No arm was trained on this episode, so it has no credit.")


def _call_lines(whose: str, calls: Sequence[Call], full: bool) -> Iterator[tuple[str, str]]:
    for call in calls:
        result = call.result
        if len(result) > _RESULT_CHARACTERS and not full:
            result = f"{result[:_RESULT_CHARACTERS]}… (--full shows {len(result):,} characters)"
        yield whose + ("write" if call.write else "call"), f"{call.name} {call.arguments}"
        yield "error" if call.error else "result", result


def _yes_or_no(flag: bool) -> str:
    return "yes" if flag else "no"
