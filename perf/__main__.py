"""`python -m perf [NAME...]` runs these cases, or all, and writes results/benchmarks.csv."""

import json
import math
import os
import shutil
import sys

from perf.case import ROOT, THREADS, Measurement, NotInstalled, load_case, measure
from turncredit.results.csv_file import Cell, csv_text
from turncredit.store.atomic import write_atomically
from turncredit.store.machine import describe_processor
from turncredit.workflow.worker import JOB_ENVIRONMENT

CASES = (
    *("update", "update_unshared", "update_prefix_grouper"),
    *("rollout", "rollout_generate_batch", "rollout_vllm", "verify", "seed_end_to_end"),
    "training_run",
)
TABLE = ROOT / "results/benchmarks.csv"
# A study of its own, so that no case adds to the user's data/ or replaces any of it.
_STUDY = ROOT / "resources/bench"
_TOLERANCES = {"sampled_tokens": 0.15, "training_turns": 0.15}  # where the sides sample freely

_TIMES = ("s", "ms an episode")  # a standard error has no memory
_COLUMNS = (
    *("name", "ours", "peer", "ratio", "unit", "target", "met", "ours_peak_mb", "peer_peak_mb"),
    *("threads", "work", "peer_settings", "processor", "ours_details", "peer_details", "note"),
)


def _row(name: str) -> dict[str, Cell]:
    case = load_case(name)
    row: dict[str, Cell] = {
        **{"name": name, "unit": case.UNIT, "target": case.TARGET, "threads": THREADS},
        **{"work": case.WORK, "peer_settings": case.PEER},
        "processor": ", ".join(filter(None, describe_processor().values())),
    }
    try:
        peer, peer_peak = measure(case.peer)
    except NotInstalled as cause:
        return row | {"note": str(cause)}
    ours, ours_peak = measure(case.ours)
    row |= {"ours": ours.value, "peer": peer.value}
    row |= {"ours_details": json.dumps(ours.details), "peer_details": json.dumps(peer.details)}
    if case.UNIT in _TIMES:
        row |= {"ours_peak_mb": round(ours_peak), "peer_peak_mb": round(peer_peak)}
    if differing := [key for key in case.AGREE if not _agree(key, ours, peer)]:
        return row | {"note": f"no ratio, since the sides differ in {', '.join(differing)}"}
    ratio = peer.value / ours.value
    return row | {"ratio": ratio, "met": ratio >= case.TARGET}


def _agree(key: str, ours: Measurement, peer: Measurement) -> bool:
    one, other = ours.details[key], peer.details[key]
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    return math.isclose(one, other, rel_tol=_TOLERANCES.get(key, 1e-4 * isinstance(one, float)))


def main(names: list[str]) -> None:
    if unknown := set(names) - set(CASES):
        sys.exit(f"error: no benchmark {unknown.pop()!r}; choose from {', '.join(CASES)}")
    os.environ.update(JOB_ENVIRONMENT)  # for peers too
    shutil.copytree(ROOT / "config", _STUDY / "config", dirs_exist_ok=True)
    os.chdir(_STUDY)
    rows = []
    for name in names or CASES:
        rows.append(row := _row(name))
        measured = "{ours:.4g} against {peer:.4g} {unit}, {ratio:.2f}× (target {target:g}×)"
        print(f"{name}: {row.get('note') or measured.format_map(row)}", flush=True)
        write_atomically(TABLE, csv_text(rows, _COLUMNS).encode())
    if any("peer" in row and "ratio" not in row for row in rows):
        sys.exit(f"error: two sides did not do the same work; see their details in {TABLE}")


if __name__ == "__main__":
    main(sys.argv[1:])
