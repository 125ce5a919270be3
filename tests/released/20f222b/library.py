"""A program that follows docs/own-data.md and the library's docstrings. It prints library.json."""

import json
import runpy
from pathlib import Path

import numpy as np

from turncredit.credit import effective_turns, gini, normalise, spread_to_tokens, turn_advantages
from turncredit.density import participation_ratio, verifier_density
from turncredit.statistics import Pilot, compare, holm, judge_scheme

# The page's own example.
advantages = turn_advantages([1.0, 0.0], [[0, 0.25, 1], [0, 0]], "per_turn")
mask = [[1, 1, 0, 1, 0, 1], [1, 0, 1, 1, 0, 0]]
printed = {"per_token": spread_to_tokens(advantages, mask).tolist()}

REWARDS, GROUPS = [1, 0, 0, 1, 1], ["a", "a", "b", "b", "b"]
PROGRESS = [[0, 0.25, 1], [0, 0], [0, 0, 0], [0.5, 1], [0, 0, 0.5, 1]]
ADDED = [np.diff(row, prepend=0) for row in PROGRESS]
KINDS = [
    ["read", "write", "write"],
    ["chat", "read"],
    ["read", "write", "chat"],
    ["write", "write"],
    ["chat", "read", "write", "write"],
]
tutorial = runpy.run_path(str(Path(__file__).parent / "study/examples/schemes/before_writes.py"))


def credit(scheme, progress=PROGRESS, **given):
    rows = turn_advantages(REWARDS, progress, scheme, groups=GROUPS, kinds=KINDS, **given)
    return [row.tolist() for row in rows]


for name in ("uniform", "all_turns", "per_turn", "visible", "all_calls", "rloo", "dr_grpo"):
    printed[name] = credit(name)
for control in ("shuffle", "shuffle_within_type", "flatten"):
    printed[control] = credit("per_turn", control=control, seed=7)
printed["added"] = credit("reward_to_go", ADDED, scores="per_turn", no_progress="drop")
printed["tutorial"] = credit(tutorial["credit"], options={"preparation": 2})
printed["shape"] = [gini([2, 0, 1]), effective_turns([2, 0, 1]), *normalise([1, 0.5, 0]).tolist()]

vd = verifier_density(PROGRESS, [3, 1, 2, 2, 4], [r == 1 for r in REWARDS], GROUPS, draws=50)
printed["density"] = [vd.value, *vd.interval, participation_ratio([0.5, 0.25, 0.25])]

# The scores of the page's scores.csv.
plain, shaped = [0.41, 0.38, 0.43, 0.40], [0.45, 0.44, 0.44, 0.47]
test, pilot = compare(shaped, plain), Pilot.from_scores(shaped, plain)
printed["compare"] = [test.estimate, *test.ci95, test.t, test.p_value]
printed["power"] = [pilot.seeds_needed(0.03), pilot.smallest_effect(12), pilot.power(0.03, 12)]
printed["holm"] = holm([0.03, 0.01, 0.2]).tolist()
flat, shuffled = [0.42, 0.38, 0.42, 0.41], [0.41, 0.39, 0.41, 0.42]
result = judge_scheme(shaped, uniform=plain, all_turns=flat, shuffled=shuffled)
printed["judged"] = [str(result.verdict), result.coverage.estimate, result.targeting.estimate]
print(json.dumps(json.loads(json.dumps(printed), parse_float=lambda s: round(float(s), 8) + 0.0)))
