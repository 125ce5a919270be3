"""Reads and writes the small JSON files that hold a GRPO update's statistics.

Some record how much of the update survives rounding to 16 bits.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from turncredit.formats import read_json, to_json

DIAGNOSTICS_FILE = "training.json"
PROBE_FILE = "probe.json"  # beside an adapter that was trained in 16 bits
KEPT_FILE = "kept.json"  # beside the episodes that vLLM sampled with such an adapter
HISTORY_FILE = "history.json"  # of a whole training run
_FORMAT = "training/3"


def write_diagnostics(diagnostics: Mapping[str, Any], adapter: Path) -> None:
    """Write a GRPO update's statistics, such as its KL, to `adapter`/training.json."""
    (adapter / DIAGNOSTICS_FILE).write_bytes(to_json(diagnostics, _FORMAT))


def read_diagnostics(adapter: Path, evaluation: Path | None = None) -> dict[str, Any]:
    """Read the statistics, such as the KL, of the GRPO update that made the `adapter` folder.

    `update_kept` is the share of the update's effect that survives rounding. If a vLLM server
    measured it and left it in the folder `evaluation`, that value replaces the trainer's. Version 2
    of the file lacks `turns` and `cut_turns`, and version 1 also `kl_floor` and `update_kept`.
    """
    report = read_json(adapter / DIAGNOSTICS_FILE, _FORMAT, earlier=["training/1", "training/2"])
    if evaluation and (evaluation / KEPT_FILE).exists():
        return report | read_json(evaluation / KEPT_FILE, "kept/1")
    return report


def write_history(reports: Sequence[Mapping[str, Any]], folder: Path) -> None:
    """Store a training run's history: each update's diagnostics, reward and entropy, in order."""
    (folder / HISTORY_FILE).write_bytes(to_json({"updates": reports}, "history/1"))


def read_history(folder: Path) -> list[dict[str, Any]]:
    """Read what each update of a training run reported, in order."""
    return list(read_json(folder / HISTORY_FILE, "history/1")["updates"])


def write_probe(passages: Sequence[Sequence[int]], effects: Sequence[float], adapter: Path) -> None:
    """Store test passages of token ids, and how an adapter changes their log-probabilities.

    The `effects` are computed in float32. They go to probe.json in the folder `adapter`, so that a
    16-bit sampler can later be checked against them.
    """
    (adapter / PROBE_FILE).write_bytes(to_json({"passages": passages, "exact": effects}, "probe/1"))


def read_probe(adapter: Path) -> dict[str, Any] | None:
    """Read the test data by which a 16-bit sampler is checked for rounding an adapter away.

    The dict has `passages` of token ids, and in `exact` the adapter's float32 change to their
    log-probabilities. Returns None for an adapter that was trained in float32, which needs no
    check.
    """
    file = adapter / PROBE_FILE
    return read_json(file, "probe/1") if file.exists() else None


def write_kept(share: float, folder: Path) -> None:
    """Write to `folder`/kept.json how much of a LoRA update survived vLLM's 16-bit rounding.

    `share` is the update's effect on log-probabilities there, relative to that in float32.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / KEPT_FILE).write_bytes(to_json({"update_kept": share}, "kept/1"))
