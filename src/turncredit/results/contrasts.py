"""The difference between two arms, and the verdict on it. Every table's verdicts come from here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from turncredit.results.csv_file import Cell, Row, cell_text
from turncredit.results.estimate_row import EstimateRow, interval_cells
from turncredit.results.experiment import Results
from turncredit.results.render import written
from turncredit.results.sentences import sentence
from turncredit.settings.claims import Metric
from turncredit.statistics.inference import (
    TTest,
    Verdict,
    excludes_zero,
    is_within,
    judge_direction,
    judge_no_difference,
    t_test,
)
from turncredit.wording import counted

ScoresOf = Callable[[str], Mapping[str, float]]  # arm → seed → score, without diverged seeds


@dataclass(frozen=True)
class Contrast:
    """The mean gap in score `arm` − `against` with its t test. Without `against`, `arm`'s mean.

    The test is over the base models if there are several, and otherwise over the seeds.
    """

    test: TTest | None  # None if no seed is left
    arm: str
    against: str | None = None
    by_seed: Mapping[str, float] = field(default_factory=dict)
    by_unit: Mapping[str, float] = field(default_factory=dict)
    diverged: Sequence[str] = ()  # the seeds that are left out
    flaw: str | None = None  # why the arms' updates allow no verdict
    context: Row = field(default_factory=dict)  # cells that name the metric and the experiment

    def row(self, row_id: str, **details: Cell) -> EstimateRow:
        """Make a results row of this mean and its interval, with `details` as further cells."""
        return EstimateRow(
            id=row_id,
            quantity=f"{self.arm} - {self.against}" if self.against else f"the mean of {self.arm}",
            arms=[self.arm, self.against] if self.against else [self.arm],
            estimate=self.test.estimate if self.test else None,
            interval=self.test.ci95 if self.test else None,
            p_value=self.test.p_value if self.test else None,
            seeds=len(self.by_seed),
            per_seed=self.by_seed.values(),
            details={**self.context, **details},
        )


def mean_test(values: Collection[float]) -> TTest | None:
    """Test whether the mean of the values is 0. Without any value there is no test."""
    return t_test(list(values)) if len(values) else None


def mean_cells(column: str, test: TTest | None) -> dict[str, Cell]:
    """Put a test's mean in `column`, and its 95% interval in COLUMN_low and COLUMN_high."""
    return {column: test.estimate, **interval_cells(column, test.ci95)} if test else {}


def of_gaps(gaps: Collection[float], arm: str, against: str) -> Contrast:
    """Test the mean of `gaps`, the scores of `arm` minus `against` on independent seeds."""
    by_seed = {str(seed): float(gap) for seed, gap in enumerate(gaps)}
    return Contrast(mean_test(gaps), arm, against, by_seed, by_seed)


def of_seed_scores(
    results: Results,
    metric: Metric,
    arm: str,
    against: str | None = None,
    scores_of: ScoresOf | None = None,
) -> Contrast:
    """Test the mean gap `arm` − `against` in seeds' mean scores, or without `against`, the mean.

    `scores_of` can replace the scores in `results`. It takes an arm, and gives its score by seed.
    """
    scores_of = scores_of or partial(results.per_seed, metric)
    by_seed = scores_of(arm)
    if against:
        theirs = scores_of(against)
        # Rounded, so that float noise gives a tie no sign.
        by_seed = {s: round(by_seed[s] - theirs[s], 12) for s in by_seed if s in theirs}
    by_unit = results.per_unit(by_seed)
    diverged = [seed for seed in results.seeds if seed not in by_seed]
    contrast = Contrast(mean_test(by_unit.values()), arm, against, by_seed, by_unit, diverged)
    return replace(contrast, context={"metric": metric, **results.context})


def of_task_scores(
    results: Results, metric: Metric, arm: str, against: str, seeds: Sequence[str] = ()
) -> Contrast:
    """Test the mean gap `arm` − `against`, paired by seed and task, on these seeds or on all."""
    pairs = results.paired(metric, arm, against, seeds)
    by_seed, by_unit = (
        dict(zip(paired.seeds, paired.per_seed.tolist(), strict=True))
        for paired in (pairs, pairs.pooled(results.warm_starts))
    )
    test, flaw = mean_test(by_unit.values()), results.flaw((arm, against), seeds or results.seeds)
    context = {"metric": metric, **results.context}
    return Contrast(test, arm, against, by_seed, by_unit, pairs.unpaired_seeds, flaw, context)


def judge(
    contrast: Contrast,
    predicts: str,
    margin: float | None = None,
    why_no_margin: str | None = None,
    blind_spot: Callable[[], str | None] = lambda: None,
) -> tuple[Verdict, str]:
    """Judge a prediction about two arms' score gap. Return the verdict, and the reason in words.

    Args:
        contrast: The measured gap, with its t test.
        predicts: `positive`, `negative` or `no_difference`.
        margin: The largest gap that counts as no difference, if one was pre-registered.
        why_no_margin: Why there is no margin, to quote if that prevents a verdict.
        blind_spot: Returns why the experiment was too weak to show a gap, or None. Arms that
            learn nothing also tie, so with such a reason a tie is inconclusive.
    """
    test = contrast.test
    # Seeds that diverge are not missing at random, so those that remain cannot decide.
    if contrast.diverged or test is None:
        lost = " ".join(contrast.diverged)
        return (
            Verdict.INCONCLUSIVE,
            f"An update diverged on seeds {lost}, so the rest cannot decide.",
        )
    if contrast.flaw:
        return Verdict.INCONCLUSIVE, sentence(contrast.flaw)
    unit = "seed" if contrast.by_unit.keys() == contrast.by_seed.keys() else "model"
    units = counted(len(contrast.by_unit), unit)
    if test.t is None:
        return (
            Verdict.INCONCLUSIVE,
            f"The difference does not vary over {units}, so there is no test.",
        )

    if predicts != "no_difference":
        verdict = judge_direction(test, predicts == "positive", margin)
        margin_decides = is_within(test, margin) and not excludes_zero(test)
        meaning = "so any effect is too small to count"
    elif margin is not None:
        verdict = judge_no_difference(test, margin)
        margin_decides = is_within(test, margin)
        meaning = "so the two arms do equally well"
    else:
        why = why_no_margin or "claims.yaml registers no margin for this scale"
        return Verdict.INCONCLUSIVE, f"Calling two arms alike needs a margin, but {why}."

    if margin_decides:
        found = f"Over {units}, the 90% interval is within the margin of ±{margin:.2g}"
        if unseen := blind_spot():
            return Verdict.INCONCLUSIVE, f"This is not testable here. {found}, but {unseen}."
        return verdict, f"{found}, {meaning}."
    if not excludes_zero(test):
        found = f"Over {units}, the 95% interval includes 0"
        if margin is not None:
            found += f", but is too wide to rule out a gap as large as the margin of {margin:.2g}"
        return verdict, f"{found}."
    # From the text of the estimate's cell, so that the two round alike.
    size = written(cell_text(abs(test.estimate)), ".3f" if abs(test.estimate) >= 0.001 else ".5f")
    side = "higher" if test.estimate > 0 else "lower"
    found = f"Over {units}, {contrast.arm} scored {size} {side} than {contrast.against}"
    if contrast.against is None:
        found = f"Over {units}, the mean of {contrast.arm} was {size} {side} than 0"
    if predicts == "no_difference":
        return verdict, (
            f"{found}. The 95% interval excludes 0, and the gap is not shown to be "
            f"within the margin of ±{margin:.2g}."
        )
    how = "as predicted" if verdict is Verdict.SUPPORTED else "against the prediction"
    return verdict, f"{found}, {how}, and the 95% interval excludes 0."
