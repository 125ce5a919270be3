"""`python -m perf.scaling`: the workflow at ten times the episodes, the seeds or the arms."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

_STAGES = ("rollouts", "credit", "train", "evaluate")
_ARMS = [f"arm{number}" for number in range(20)]


def _settings(episodes: int = 4, seeds: int = 3, arms: int = 2) -> dict[str, Any]:
    return {
        **{"scale": "smoke", "only": "retail"},
        **{"seeds": list(range(1, seeds + 1)), "arms": _ARMS[:arms]},
        **{name: {"episodes_per_task": episodes} for name in ("rollouts", "evaluation")},
    }


def _run(study: Path, settings: dict[str, Any]) -> tuple[float, float, float]:
    """Rerun all but the base model. Return wall time, time in stages, and a process's peak MB."""
    data = study / "data" / "smoke"
    for stage in (*_STAGES, "tables"):
        shutil.rmtree(data / stage, ignore_errors=True)
    config = (f"{key}={json.dumps(value)}".replace('"', "") for key, value in settings.items())
    command = [sys.executable, "-m", "snakemake", "results/table2.csv", "-c1", "--config", *config]
    started, peak = time.perf_counter(), 0
    with (study / "run.log").open("w") as log:
        run = psutil.Popen(command, cwd=study, stdout=log, stderr=log)
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, *(p.memory_info().rss for p in [run, *run.children(recursive=True)]))
        time.sleep(0.2)
    if run.returncode:
        sys.exit((study / "run.log").read_text())
    records = (file for stage in _STAGES for file in (data / stage).rglob("record.json"))
    work = sum(json.loads(file.read_bytes())["seconds"] for file in records)
    return time.perf_counter() - started, work, peak / 1e6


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
