"""`turncredit compare`: the difference between two arms in a file of scores, paired by seed."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from turncredit.cli import scores as table
from turncredit.seeding import generator_for
from turncredit.statistics.inference import bootstrap_interval, t_test, wilcoxon_p
from turncredit.wording import counted, listed, printable

_BOOTSTRAP_DRAWS = 20_000
_LARGE_TABLE_PAIRS, _LARGE_TABLE_DRAWS = 10_000, 2_000


def compare(
    scores: Annotated[Path, typer.Argument(help="A table of scores by seed, as CSV or JSON.")],
    arm: table.Arm,
    against: table.Against,
    metric: table.Metric = None,
    column: table.Columns = None,
    no_summaries: table.NoSummaries = False,
    one_unit: table.OneUnit = False,
    as_json: table.AsJson = False,
) -> None:
    """Compare two arms' scores with a t test, paired by seed."""
    paired = table.read_pairs(scores, [arm, against], metric, column, no_summaries, one_unit)
    result = {"arm": arm, "against": against, **_comparison(paired)}
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        print(printable("\n".join(_sentences(result))))


def _comparison(scores: table.PairedScores) -> dict[str, Any]:
    """Test the difference between two arms' paired scores, and return the statistics by name.

    The test is a t test. Scores by task also get a bootstrap interval and Wilcoxon's test.
    """
    pairs, units = scores.pairs, scores.pairs.pooled(scores.warm_starts)
    test = t_test(units.per_seed)
    ci_low, ci_high = test.ci95 or (None, None)
    result: dict[str, Any] = {
        "metric": scores.metric,
        "estimate": test.estimate,
        "ci_low": ci_low,
        "ci_high": ci_high,
        "t": test.t,
        "p_value": test.p_value,
        "seeds": len(pairs.seeds),
        "seeds_above": int((pairs.per_seed > 0).sum()),
        "seeds_below": int((pairs.per_seed < 0).sum()),
        "seeds_left_out": pairs.unpaired_seeds,
        "tasks_left_out": [{"seed": seed, "task": task} for seed, task in pairs.unpaired_tasks],
    }
    if scores.warm_starts:
        result["warm_starts"] = len(units.seeds)
    if any(len(tasks) > 1 for tasks in pairs.per_task):
        is_large = sum(map(len, pairs.per_task)) > _LARGE_TABLE_PAIRS
        draws = _LARGE_TABLE_DRAWS if is_large else _BOOTSTRAP_DRAWS
        low, high = bootstrap_interval(units.per_task, draws, generator_for("bootstrap", 0))
        result |= {"bootstrap_draws": draws, "bootstrap_low": low, "bootstrap_high": high}
        result["wilcoxon_p_above"] = wilcoxon_p(pairs.per_task, "greater")
        result["wilcoxon_p_below"] = wilcoxon_p(pairs.per_task, "less")
    return result


def _sentences(result: dict[str, Any]) -> Iterator[str]:
    """Yield the printed lines on the difference between two arms: its interval and its tests."""
    low, high, t = result["ci_low"], result["ci_high"], result["t"]
    # Three decimals, or as many as show two digits of the interval's width.
    digits = 3 if t is None else max(3, 1 - math.floor(math.log10(high - low or 1)))
    interval = f"[{{:+.{digits}f}}, {{:+.{digits}f}}]".format
    on_metric = f" on {result['metric']}" if result["metric"] else ""
    contrast = f"{result['arm']} - {result['against']}{on_metric}"
    headline = f"{contrast}: {result['estimate']:+.{digits + 1}f}"
    if low is None:
        yield f"{headline}\nOne paired seed gives no interval."
    else:
        yield f"{headline} {interval(low, high)} (95% paired t interval)"
        signs = "{seeds} paired seeds, {seeds_above} above zero and {seeds_below} below"
        test = "t = {t:.2f}, two-sided p = {p_value:.3g}"
        yield f"{signs}; {'all differences are equal' if t is None else test}.".format_map(result)
    if "warm_starts" in result:
        yield f"Seeds that share a warm start count as one, which leaves {result['warm_starts']}."
    if "bootstrap_low" in result:
        bootstrap = interval(result["bootstrap_low"], result["bootstrap_high"])
        yield f"Seed-then-task bootstrap: {bootstrap}."
    if result.get("wilcoxon_p_above") is not None:
        sides = "p = {wilcoxon_p_above:.3g} for above, {wilcoxon_p_below:.3g} for below"
        yield f"One-sided Wilcoxon over task-seed pairs: {sides.format_map(result)}."
    tasks = ["{task} of seed {seed}".format_map(task) for task in result["tasks_left_out"]]
    for kind, names in (("seed", result["seeds_left_out"]), ("task", tasks)):
        if names:
            count = counted(len(names), kind)
            yield f"Left out {count} without a score in both arms: {kind} {listed(names)}."
