"""The rules that turn an interval into a verdict.

Differences that are all equal give no t, and decide nothing: an update that did nothing gives them.
"""

from enum import StrEnum

from turncredit.statistics.inference import Interval, TTest


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not run"


def judge_direction(test: TTest, positive: bool) -> Verdict:
    """Decided only if the 95% interval lies wholly on one side of zero."""
    if test.t is None or test.ci95 is None or test.ci95[0] <= 0 <= test.ci95[1]:
        return Verdict.INCONCLUSIVE
    return Verdict.SUPPORTED if (test.estimate > 0) == positive else Verdict.CONTRADICTED


def judge_no_difference(test: TTest, margin: float) -> Verdict:
    """Supported if the 90% interval is within ±margin; contradicted if the 95% one is beyond it."""
    if test.t is None:
        return Verdict.INCONCLUSIVE
    if test.ci90 and -margin <= test.ci90[0] and test.ci90[1] <= margin:
        return Verdict.SUPPORTED
    if test.ci95 and (test.ci95[0] > margin or test.ci95[1] < -margin):
        return Verdict.CONTRADICTED
    return Verdict.INCONCLUSIVE


def judge_quantity(estimate: float, interval: Interval | None, claimed: Interval) -> Verdict:
    """Supported if the estimate is in the claimed range; contradicted if the interval misses it."""
    if claimed[0] <= estimate <= claimed[1]:
        return Verdict.SUPPORTED
    if interval and (interval[0] > claimed[1] or interval[1] < claimed[0]):
        return Verdict.CONTRADICTED
    return Verdict.INCONCLUSIVE
