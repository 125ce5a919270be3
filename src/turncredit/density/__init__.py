"""Verifier information density, V_d = k / C. The names below are public.

k is the number of turns at which the verifier's score rises. C is the number of calls in a
successful episode. V_d says how much of an agent's chain of calls the verifier can see.
"""

from turncredit.density.measures import participation_ratio
from turncredit.density.summary import Estimate, verifier_density

__all__ = ["Estimate", "participation_ratio", "verifier_density"]
