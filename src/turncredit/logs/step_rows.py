"""Notice a log that has a row for each step, so that its rows do not count as episodes."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass

from turncredit.logs.dialects.chat import ChatTurn, content_of


@dataclass(frozen=True, slots=True)
class RowMarks:
    """The ids and conversation hashes of one row of a trainer's log, to compare with other rows.

    They show whether the row is a whole episode, or only one step of an episode with several rows.
    """

    task: str | None  # the ids of the task, the episode and the step, if the row gives them
    episode: str | None
    step: str | None
    has_calls_in_prompt: bool  # such calls are earlier steps, or examples
    ends_on_call: bool
    history: tuple[int, ...]  # a hash of the conversation up to each of the agent's messages


def history_hashes(opening: str, turns: Sequence[ChatTurn]) -> tuple[int, ...]:
    """Hash a conversation up to each agent turn, to detect log rows that continue one another.

    `opening` stands for the prompt. The model's reasoning is left out, since later prompts drop it.
    """
    hashes, before = [], hash(opening)
    for turn in turns:
        hashes.append(hash((before, turn.speech.strip(), *turn.calls)))
        before = hash((hashes[-1], ascii([content_of(reply) for reply in turn.messages[1:]])))
    return tuple(hashes)


def earlier_steps(rows: Sequence[RowMarks]) -> set[RowMarks]:
    """Return the rows of a log whose conversation is continued in another row.

    Such a row may be an earlier step of that row's episode.
    """
    continued = {(row.task, row.episode, part) for row in rows for part in row.history[:-1]}
    return {row for row in rows if (row.task, row.episode, row.history[-1]) in continued}


def seem_to_be_steps(rows: Sequence[RowMarks], earlier: Set[RowMarks]) -> bool:
    """Whether a log's rows look like steps of longer episodes, and not whole ones.

    They do if many are in `earlier`, the rows that another row continues, or if a prompt already
    holds calls. A few continued rows are no sign, since a rollout may have been cut short.
    """
    is_common = 3 * sum(row in earlier for row in rows) > sum(len(row.history) > 1 for row in rows)
    return is_common or any(row.has_calls_in_prompt for row in rows)


def seem_to_be_parts(rows: Sequence[RowMarks]) -> bool:
    """Whether a log seems to split an episode over several rows, none of which holds all of it."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.task, row.episode].append(row)
    one_turn_each = all(len(row.history) == 1 for row in rows)
    for (_, episode), group in groups.items():
        signs = [len({row.step for row in group}) > 1, bool(episode), one_turn_each]
        awaits_result = one_turn_each and any(row.ends_on_call for row in group)
        if len(group) > 1 and (awaits_result or sum(signs) > 1):
            return True
    return False
