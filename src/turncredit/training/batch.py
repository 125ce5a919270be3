"""Lays out episodes and their turn advantages as tensors. Only sampled tokens get a loss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turncredit.episodes.record import Episode
from turncredit.policies.sharing import overlap

if TYPE_CHECKING:  # the GPU check runs where there is no pydantic
    from turncredit.settings.update import UpdateSettings

# Sharing takes episodes one at a time. Short ones, like the miniature's, gain more from a batch.
MIN_PREFIX_TOKENS = 256
TokenIds = tuple[int, ...]


@dataclass(frozen=True)
class MicroBatch:
    """The tensors of the episodes that are trained on in one forward and backward pass.

    `input_ids` has shape (sequences, longest), padded on the right, and identical episodes share a
    sequence. `rows`, `positions`, `advantages`, `weights` and `sampler_logprobs` have an entry for
    each sampled token, and `input_ids[rows, positions]` are those tokens.
    """

    input_ids: Tensor
    prefix: TokenIds  # shared with its neighbours. If there is one, there is one sequence
    branches: tuple[TokenIds, ...]  # the sequences unpadded, if they are to share a pass
    rows: Tensor
    positions: Tensor
    advantages: Tensor
    weights: Tensor  # each token's weight in the loss of the whole batch
    sampler_logprobs: Tensor


@dataclass(frozen=True)
class Batch:
    """One update's micro-batches, and how many of its episodes exceeded `update.max_tokens`."""

    micro_batches: list[MicroBatch]
    overlong_episodes: int


@dataclass(frozen=True)
class _Row:
    """One episode laid out for training: its token ids, and arrays over its sampled tokens."""

    token_ids: TokenIds
    positions: NDArray[np.intp]
    advantages: NDArray[np.float64]
    weights: NDArray[np.float64]  # before the division that averages over the batch
    sampler_logprobs: NDArray[np.float64]

    @property
    def prompt(self) -> TokenIds:
        """The episode's tokens before the first sampled one, less the last, which predicts it.

        No loss needs their logits, so they can be computed once for episodes that share them.
        """
        return self.token_ids[: self.positions[0] - 1]


def build_batch(
    episodes: Sequence[Episode],
    turn_advantages: Sequence[NDArray[np.float64]],
    settings: UpdateSettings,
    device: torch.device,
) -> Batch:
    """Split episodes into micro-batches, and give each sampled token its advantage and weight.

    `turn_advantages` has an array of shape (turns,) for each episode. With the aggregation `turn`,
    the weights average over a turn's tokens, sum over turns and average over episodes. With
    `token`, they average over all sampled tokens.
    """
    rows = [
        _lay_out(episode, advantages, settings)
        for episode, advantages in zip(episodes, turn_advantages, strict=True)
        if episode.token_count <= settings.max_tokens or settings.overlong == "cut"
    ]
    rows = [row for row in rows if row.positions.size]
    by_token = settings.aggregation == "token"
    divisor = sum(row.positions.size for row in rows) if by_token else len(rows)

    def join(parts: Sequence[NDArray[Any]], dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.tensor(np.concatenate(parts), dtype=dtype, device=device)

    micro_batches = []
    for prefix, run in _by_prefix(rows):
        is_branching = settings.share_branches and not prefix
        split = _split_branching if is_branching else _split_padded
        for chunk in split(run, 0 if prefix else settings.micro_batch_tokens):
            sequences = list(dict.fromkeys(row.token_ids for row in chunk))
            numbers = [np.full(row.positions.size, sequences.index(row.token_ids)) for row in chunk]
            micro_batch = MicroBatch(
                input_ids=pad_sequence(list(map(torch.tensor, sequences)), True).to(device),
                prefix=prefix,
                branches=tuple(sequences) if is_branching else (),
                rows=join(numbers, torch.long),
                positions=join([row.positions for row in chunk], torch.long),
                advantages=join([row.advantages for row in chunk]),
                weights=join([row.weights / divisor for row in chunk]),
                sampler_logprobs=join([row.sampler_logprobs for row in chunk]),
            )
            micro_batches.append(micro_batch)
    return Batch(micro_batches, sum(e.token_count > settings.max_tokens for e in episodes))


def _lay_out(episode: Episode, advantages: NDArray[np.float64], settings: UpdateSettings) -> _Row:
    token_ids: list[int] = []
    positions: list[int] = []
    lengths = np.zeros(len(episode.turns), np.intp)
    for number, turn in enumerate(episode.turns):
        token_ids += turn.context_ids + turn.sampled_ids
        start, end = len(token_ids) - len(turn.sampled_ids), len(token_ids)
        kept = range(start, min(end, settings.max_tokens))
        positions += kept
        lengths[number] = len(kept)
    logprobs = [logprob for turn in episode.turns for logprob in turn.logprobs]
    by_token = settings.aggregation == "token"
    return _Row(
        token_ids=tuple(token_ids[: settings.max_tokens]),
        positions=np.array(positions, np.intp),
        advantages=np.repeat(advantages, lengths),
        weights=np.ones(len(positions)) if by_token else 1 / np.repeat(lengths, lengths),
        sampler_logprobs=np.array(logprobs[: len(positions)]),
    )


def _by_prefix(rows: Sequence[_Row]) -> Iterator[tuple[TokenIds, list[_Row]]]:
    """Group a batch's tokenised episodes by the long prompt prefixes that they share.

    Yields each prefix with its episodes, and last the empty prefix with all the others.
    """
    rows, others = sorted(rows, key=lambda row: row.prompt), []
    for run, length in prefix_runs([row.prompt for row in rows]):
        if length:
            yield rows[run.start].prompt[:length], rows[run.start : run.stop]
        else:
            others.append(rows[run.start])
    yield (), others


def _split_padded(rows: Sequence[_Row], max_tokens: int) -> list[list[_Row]]:
    """Split tokenised episodes into micro-batches of at most `max_tokens`, padding included.

    Equal episodes count once, and one that is longer than the limit goes alone.
    """
    chunks: list[list[_Row]] = []
    sequences = 0  # how many distinct ones the last chunk has
    by_length = sorted(rows, key=lambda row: (len(row.token_ids), row.token_ids))
    for token_ids, copies in groupby(by_length, lambda row: row.token_ids):
        sequences += 1
        if not chunks or sequences * len(token_ids) > max_tokens:
            chunks.append([])
            sequences = 1
        chunks[-1] += copies
    return chunks


def _split_branching(rows: Sequence[_Row], max_tokens: int) -> list[list[_Row]]:
    """Split tokenised episodes into micro-batches whose episodes all have the same prompt.

    Each has at most `max_tokens` tokens, counting shared prefixes once, unless one episode is
    longer.
    """
    chunks: list[list[_Row]] = []
    size = 0
    for row in sorted(rows, key=lambda row: row.token_ids):
        last = chunks[-1][-1] if chunks else row
        new = len(row.token_ids) - overlap(last.token_ids, row.token_ids)
        if not chunks or last.prompt != row.prompt or (new and size + new > max_tokens):
            chunks.append([])
            size, new = 0, len(row.token_ids)
        chunks[-1].append(row)
        size += new
    return chunks


def prefix_runs(prompts: Sequence[TokenIds]) -> list[tuple[range, int]]:
    """Group neighbours among sorted prompts, so that computing each group's prefix once saves most.

    Returns each group's range of indices, with the length of its common prefix in tokens. A prompt
    that shares no long prefix is a group of its own, with length 0.
    """
    overlaps = list(map(overlap, prompts, prompts[1:]))
    # best[stop] is the saving and the runs of prompts[:stop].
    best: list[tuple[int, list[tuple[range, int]]]] = [(0, [])]
    for stop in range(1, len(prompts) + 1):
        saving, start, length = best[-1][0], stop - 1, 0
        common = len(prompts[stop - 1])
        for first in reversed(range(stop - 1)):
            common = min(common, overlaps[first])
            if common < MIN_PREFIX_TOKENS:
                break
            candidate = best[first][0] + (stop - first - 1) * common
            if candidate >= saving:
                saving, start, length = candidate, first, common
        best.append((saving, [*best[start][1], (range(start, stop), length)]))
    return best[-1][1]
