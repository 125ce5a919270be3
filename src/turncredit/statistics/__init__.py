"""Compare training methods (arms) by their scores, paired by seed. These names are public."""

from turncredit.statistics.contrast import SchemeResult, compare, judge_scheme
from turncredit.statistics.inference import TTest, Verdict, holm
from turncredit.statistics.power import Pilot

__all__ = ["Pilot", "SchemeResult", "TTest", "Verdict", "compare", "holm", "judge_scheme"]
