"""The targets that go beyond the paper. Each is one experiment, which usually extends another."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from turncredit.section import Count, Positive, Share
from turncredit.settings.arms import Arm
from turncredit.settings.claims import Metric
from turncredit.settings.experiment import Experiment


class _Beyond(Experiment):
    metric: Metric | None = None

    @property
    def primary_metric(self) -> Metric:
        return self.metric or self.spec.metric


class SchemeTest(_Beyond):
    """Its `arms` are tested against their controls, and `all` means the user's own schemes."""

    _reserved_set: int = 0

    @property
    def last_avoided_set(self) -> int:
        """The last held-out set that its training tasks must avoid."""
        return max(self.held_out_set, self._reserved_set)

    def reserving(self, held_out_set: int) -> "SchemeTest":
        """A copy whose training tasks also avoid the sets up to this one."""
        copy = self.model_copy()
        copy._reserved_set = held_out_set
        return copy


class Leaderboard(SchemeTest):
    lr_scales: Annotated[list[Positive], Field(max_length=8)] = Field([0.5, 1, 2])


class Fidelity(_Beyond):
    """Its `arms` are scored and trained, and `all` means every built-in. The user's are scored."""

    scoring_tasks: Annotated[Count, Field(ge=16)] = 512
    true_tasks: Annotated[Count, Field(ge=16)] = 1024  # for the true gradient


class Curves(_Beyond):
    updates: Annotated[Count, Field(le=100)] = 5


class OracleSweep(_Beyond):
    shares: Annotated[list[Share], Field(min_length=2)] = Field([0, 0.25, 0.5, 0.75, 1])
    exposures: Annotated[list[Literal["random", "first", "last"]], Field(min_length=1)] = Field(
        ["random", "first", "last"]
    )


class ErrorSweep(_Beyond):
    """At each level, the demonstrations make this share of their errors at the reads."""

    shares: Annotated[list[Share], Field(min_length=2)] = Field([0, 0.25, 0.5, 0.75, 1])
    predicts: Literal["positive", "negative"] = "negative"  # the slope of visible - uniform
    # The sign of visible_shuffled - visible, at the highest share.
    predicts_at_reads: Literal["positive", "negative"] = "positive"

    @property
    def predictions(self) -> dict[str, str]:
        """The predicted signs, by the id of their row in results/error_sweep.csv."""
        at_reads = f"shuffled_vs_per_turn_bfcl/reads_{100 * max(self.shares):g}"
        return {"bfcl_per_turn/slope": self.predicts, at_reads: self.predicts_at_reads}

    def levels(self) -> dict[float, "ErrorSweep"]:
        """Each has models of its own, numbered on from those of the level before."""
        assert self.miniature is not None
        levels, count = {}, self.warm_starts.count if self.warm_starts else 1
        for index, share in enumerate(sorted(set(self.shares))):
            seed = self.miniature.seed + index * count
            miniature = self.miniature.model_copy(update={"reads_share": share, "seed": seed})
            levels[share] = self.model_copy(update={"miniature": miniature})
        return levels


Beyond = SchemeTest | Fidelity | Curves | OracleSweep | ErrorSweep

KINDS: dict[str, type[Beyond]] = {
    "trial": SchemeTest,
    "confirmation": SchemeTest,
    "leaderboard": Leaderboard,
    "fidelity": Fidelity,
    "curves": Curves,
    "oracle_sweep": OracleSweep,
    "error_sweep": ErrorSweep,
}


@dataclass(frozen=True)
class Tested:
    arms: dict[str, Arm]  # the schemes and their controls
    controls: dict[str, dict[str, str]]  # scheme → `uniform`, `all_turns` or `shuffled` → arm


BASELINES = {"terminal": "uniform", "turn_rewards": "per_user_turn"}  # each track's scheme


def with_controls(
    arms: Mapping[str, Arm], schemes: Mapping[str, Arm], by_track: bool = False
) -> Tested:
    """The schemes, and the three controls that each gets unasked, named as in `arms` if there.

    `by_track` gives the role of uniform to the baseline of the scheme's track.
    """
    tested = Tested({}, {})
    for name, arm in schemes.items():
        tested.arms[name], tested.controls[name] = arm, {}
        for role, control in _controls_of(arm, BASELINES[arm.sees] if by_track else "uniform"):
            # An arm that is declared already keeps its name, and so its artifacts.
            known = {name: arm, **arms, **schemes, **tested.arms}
            equal = (n for n, other in known.items() if other == control)
            label = tested.controls[name][role] = next(equal, f"{name}-{role}")
            tested.arms[label] = control
    return tested


def is_baseline(arm: Arm) -> bool:
    """Such a scheme is there to be beaten, and makes no claim of its own."""
    return arm.credits_evenly or arm.scheme in BASELINES.values()


def _controls_of(arm: Arm, baseline: str) -> Iterator[tuple[str, Arm]]:
    plain = Arm(arm.reward, baseline, arm.lr_scale)
    if arm.credits_evenly:  # such a baseline's own aggregation is what is being tested
        yield from (("uniform", plain), ("all_turns", arm), ("shuffled", arm))
    else:
        yield "uniform", replace(plain, aggregation=arm.aggregation)
        yield "all_turns", replace(arm, controls=(*arm.controls, "flatten"))
        yield "shuffled", arm.shuffled()
