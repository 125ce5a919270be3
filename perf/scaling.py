"""`python -m perf.scaling`: the workflow at ten times the episodes, the seeds or the arms."""

import csv
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

_STAGES = ("rollouts", "credit", "train", "evaluate")
_ARMS = [f"arm{number}" for number in range(20)]


def _settings(episodes: int = 4, seeds: int = 3, arms: int = 2) -> dict[str, Any]:
    return {
        **{"scale": "smoke", "only": "retail", "seeds_per_job": 100, "arms_per_job": 100},
        **{"seeds": list(range(1, seeds + 1)), "arms": _ARMS[:arms]},
        **{name: {"episodes_per_task": episodes} for name in ("rollouts", "evaluation")},
    }


def _run(study: Path, settings: dict[str, Any]) -> tuple[float, float, float]:
    """From a finished warm start: wall time, the time inside the stages, and peak memory in MB."""
    data = study / "data" / "smoke"
    for stage in (*_STAGES, "tables"):
        shutil.rmtree(data / stage, ignore_errors=True)
    shutil.rmtree(study / "logs", ignore_errors=True)
    config = (f"{key}={json.dumps(value)}".replace('"', "") for key, value in settings.items())
    command = [sys.executable, "-m", "snakemake", "results/table2.csv", "-c1", "--config", *config]
    started = time.perf_counter()
    with (study / "run.log").open("w") as log:
        run = subprocess.Popen(command, cwd=study, stdout=log, stderr=log)
    if run.wait():
        sys.exit((study / "run.log").read_text())
    records = (file for stage in _STAGES for file in (data / stage).rglob("record.json"))
    work = sum(json.loads(file.read_bytes())["seconds"] for file in records)
    timings = (file.read_text().splitlines() for file in study.glob("logs/smoke/*/*.tsv"))
    peaks = (row["max_rss"] for lines in timings for row in csv.DictReader(lines, delimiter="\t"))
    return time.perf_counter() - started, work, max(float(peak) for peak in peaks if peak != "-")


def main() -> None:
    with TemporaryDirectory() as folder:
        study = Path(folder)
        turncredit = Path(sys.executable).with_name("turncredit")
        subprocess.run([turncredit, "init", study], check=True, stdout=subprocess.DEVNULL)
        with (study / "config" / "arms.yaml").open("a") as arms:
            for number, name in enumerate(_ARMS):
                print(f"{name}: {{scheme: per_turn, lr_scale: {1 + number / 100}}}", file=arms)
        _run(study, _settings(seeds=1, arms=1))  # makes the warm start
        for name, settings in {
            "as it is": _settings(),
            "10 × episodes": _settings(episodes=40),
            "10 × seeds": _settings(seeds=30),
            "10 × arms": _settings(arms=20),
        }.items():
            wall, work, peak = _run(study, settings)
            print(f"{name}: {wall:.0f} s, of which {work:.1f} s in stages; {peak:.0f} MB")


if __name__ == "__main__":
    main()
