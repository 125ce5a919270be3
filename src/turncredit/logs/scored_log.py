"""The base for readers of logs that state their own scores, so that no calls are run again."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from turncredit.density.measures import participation_ratio
from turncredit.density.progress import LARGEST_SCORE, ScoreKind, kinds_that_fit, progress_from
from turncredit.errors import InputError
from turncredit.logs.interface import Benchmarks, Log
from turncredit.logs.options import ReadOptions

Score = Annotated[float, Field(allow_inf_nan=False, ge=-LARGEST_SCORE, le=LARGEST_SCORE)]
DomainName = Annotated[str, Field(min_length=1, max_length=200)]

MISSES_REWARD = "its progress does not end at its reward"

_KINDS: dict[ScoreKind, str] = {"cumulative": "running totals", "per_turn": "what each turn added"}


class ScoredLog(Log):
    """The base of the log readers that trust a log's rewards, and do not replay its episodes.

    Per-turn scores may be running totals, which end at the episode's reward, or increments, which
    sum to it. After the last episode, the file is refused if the rewards contradict the reading
    that was used.
    """

    def __init__(self, path: Path, benchmarks: Benchmarks, options: ReadOptions) -> None:
        super().__init__(path, benchmarks, options)
        self.notes.append("Its scores and verdicts are taken as given; nothing is replayed.")
        self.fields_found: set[str] = set()  # the fields that have had a value in some record
        # For each kind in use: the episodes that only it fits, less those that only the other fits.
        self._votes: Counter[ScoreKind] = Counter()
        self._rests_on_a_guess = False  # some episode's k depends on a kind that nothing bears out

    def progress(
        self,
        scored: Sequence[tuple[int, float]],
        turns: int,
        usual_kind: ScoreKind,
        reward: float | None,
        has_usual_key: bool = True,
    ) -> tuple[list[float], list[str]]:
        """Convert an episode's logged scores, totals or increments, to the total after each turn.

        Args:
            scored: Pairs of a turn's number, from 0, and a score.
            turns: The number of the episode's turns.
            usual_kind: The kind to assume if the user gave none.
            reward: The value at which the running score should end, if the log says.
            has_usual_key: Whether the scores' key is one that suggests `usual_kind`.

        Returns:
            A running score for each turn, and any remarks on the episode.
        """
        kind, scores = self.options.scores or usual_kind, [score for _, score in scored]
        fitting = set(_KINDS) if reward is None else kinds_that_fit(scores, reward)
        vote = (kind in fitting) - len(fitting - {kind})
        self._votes[kind] += vote
        if not (vote or self._rests_on_a_guess or (fitting and has_usual_key)):
            gains = (np.diff(progress_from(scores, either), prepend=0) for either in _KINDS)
            self._rests_on_a_guess = len({round(participation_ratio(g) or 0, 9) for g in gains}) > 1
        reached = dict(zip((turn for turn, _ in scored), progress_from(scores, kind), strict=True))
        progress = [0.0]
        for turn in range(turns):
            progress.append(reached.get(turn, progress[-1]))
        return progress[1:], [] if kind in fitting else [MISSES_REWARD]

    def check_whole_file(self) -> None:
        """After a log's last episode, raise InputError if the log seems to have been misread.

        That is so if no record had a key that the user named with `--field`, or if the rewards do
        not bear out how the scores were read: as running totals, or as each turn's gain.
        """
        for name, key in self.options.fields.items():
            if name not in self.fields_found:
                raise InputError(
                    f"{self.path}: no record has `{key}`, which was named as its {name}"
                )
        for kind, votes in self._votes.items():
            (other,) = _KINDS.keys() - {kind}
            if not self.options.scores and (votes < 0 or (self._rests_on_a_guess and not votes)):
                cause = f"they end at the rewards if they are {_KINDS[other]}"
                raise InputError(
                    f"{self.path}: its scores would be read as {_KINDS[kind]}, but "
                    f"{cause if votes else 'no reward bears that out'}. Say which they are: "
                    f"--scores {other} or --scores {kind} (in a study, the log's `scores`)"
                )
            self.notes.append(f"Its scores are read as {_KINDS[kind]}.")
