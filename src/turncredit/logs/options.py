"""The options with which a user says how to read a log that holds its own scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from turncredit.density.progress import ScoreKind
from turncredit.errors import InputError

ScoreUnit = Literal["turn", "calling_turn", "call"]
RowKind = Literal["episodes", "steps"]

FIELDS = ("messages", "reward", "success", "turn_scores", "task_id", "domain")


@dataclass(frozen=True)
class ReadOptions:
    """The user's options on how to read a trainer's log. One left None is inferred from the file.

    Attributes:
        scores: Whether the turns' scores are running totals, or what each turn added.
        fields: For any of `FIELDS`, the dotted path at which the records keep that field.
        success_at: The least reward of a successful episode.
        scores_per: What has an entry in a list of scores: each turn, turn with a call, or call.
        rows: Whether each row is a whole episode, or one step with the history so far.
    """

    scores: ScoreKind | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    success_at: float | None = None
    scores_per: ScoreUnit | None = None
    rows: RowKind | None = None

    def __post_init__(self) -> None:
        for name, path in self.fields.items():
            if name not in FIELDS or not path:
                raise InputError(f"field {name!r}: expected NAME=KEY, for {', '.join(FIELDS)}")
        if self.success_at is not None and not math.isfinite(self.success_at):
            raise InputError("--success-at: expected a finite number")
        if self.success_at is not None and "success" in self.fields:
            raise InputError("give --success-at or --field success=KEY, but not both")
