"""Find faults in an arm's GRPO updates, such as rounding, that make its scores unfit to judge."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from turncredit.statistics.inference import t_test
from turncredit.training.limits import (
    LARGEST_ERROR,
    LARGEST_GAP,
    LEAST_KEPT,
    MOST_KEPT,
    MOST_OVERLONG,
)


def flaws_of(arm: str, reports: Sequence[Mapping[str, Any]], precision: str) -> Iterator[str]:
    """Yield a message for each fault in an arm's training that makes its scores untrustworthy.

    The faults are an update distorted by low-precision rounding, log-probabilities that differ
    between the sampler and the trainer, and too many episodes too long to train on. `reports` has
    each seed's training diagnostics. A check is skipped if they lack its number.
    """

    def known(figure: str) -> list[float]:
        return [report[figure] for report in reports if report.get(figure) is not None]

    if kept := known("update_kept"):
        test = t_test(kept)
        low, high = test.ci95 or (test.estimate, test.estimate)
        if high < LEAST_KEPT:
            yield (
                f"rounding in the sampler kept only {test.estimate:.0%} of the update of {arm}, "
                f"and a verdict needs {LEAST_KEPT:.0%}"
            )
        elif low > MOST_KEPT:
            yield f"the sampler gave the update of {arm} {test.estimate:.0%} of its true effect"
        # Where rounding drowns an update, the shares scatter so widely that no interval is clear.
        elif 2 * sum(abs(share - 1) > LARGEST_ERROR for share in kept) > len(kept):
            yield (
                f"on most seeds, rounding in the sampler changed the update of {arm} by over "
                f"{LARGEST_ERROR:.0%}"
            )
    if (gaps := known("sampler_gap_mean")) and fmean(gaps) > LARGEST_GAP[precision]:
        yield (
            f"the sampler and the trainer of {arm} disagree: their log-probabilities differ by "
            f"{fmean(gaps):.2g}, and a verdict in {precision} allows {LARGEST_GAP[precision]}"
        )
    if precision != "float32" and 0 < sum(known("kl")) <= 2 * sum(known("kl_floor")):
        yield f"rounding in {precision} moved the policy of {arm} as far as its update did"
    overlong, episodes = sum(known("overlong_episodes")), sum(known("episodes"))
    if overlong > MOST_OVERLONG * episodes:
        yield (
            f"{overlong / episodes:.1%} of the training episodes were too long to train on, and a "
            f"verdict allows {MOST_OVERLONG:.0%}"
        )
