"""The tables that list measurements and judge nothing."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from turncredit.results.csv_file import Cell, Row, csv_text, number_list
from turncredit.results.experiment import METRICS, Results, task_scores_in
from turncredit.results.published import CONFIGURATION, MEAN_SCORES, SHIFTS_ON_REEVALUATION
from turncredit.settings.claims import BASE, GREEDY, Metric, greedy
from turncredit.statistics.contrast import pair
from turncredit.statistics.inference import t_test

NOISE_COLUMNS = (
    *("id", "quantity", "estimate", "paper", "per_seed", "common_noise", "metric", "arms", "seeds"),
    *("first_evaluation", "scale", "experiment", "policy"),
)


def seed_scores(results: Results, metrics: Sequence[Metric] = METRICS) -> Iterator[Row]:
    """Tables 1 and 7. The score of a diverged update is empty."""
    for metric in metrics:
        for arm in (BASE, *results.arms):
            for seed, tasks in results.scores[metric, arm].items():
                score = fmean(tasks.values()) if tasks else None
                yield {"metric": metric, "arm": arm, "seed": seed, "score": score} | results.origin


def task_scores(results: Results) -> Iterator[Row]:
    """A row for each metric, arm, seed and task."""
    episodes = results.settings.get("evaluation", {}).get("episodes_per_task")
    for metric in METRICS:
        for arm in (BASE, *results.arms):
            for seed, tasks in results.scores[metric, arm].items():
                for task in results.scores[metric, BASE][seed]:
                    cells = {"metric": metric, "arm": arm, "seed": seed, "task": task}
                    yield {
                        **cells,
                        "score": tasks.get(task),
                        **results.origin,
                        "episodes": episodes,
                        **(
                            {"warm_start": results.warm_starts[seed]} if results.warm_starts else {}
                        ),
                    }


def scores_csv(folders: Mapping[str, Mapping[str, Path]]) -> str:
    """Write each arm's mean scores on each seed and held-out task as CSV text.

    `folders[arm][seed]` is the folder of that evaluation. The columns are arm, seed, task, success
    and support. Support is empty for a task that it cannot grade. An update that diverged has no
    episodes, and so no rows.
    """
    rows: list[Row] = []
    for arm, by_seed in folders.items():
        for seed, folder in by_seed.items():
            scores = task_scores_in(folder)
            for task, success in scores["success"].items():
                support = scores["support"].get(task)
                rows.append(
                    {"arm": arm, "seed": seed, "task": task, "success": success, "support": support}
                )
    return csv_text(rows, ("arm", "seed", "task", "success", "support"))


def training_runs(results: Results) -> Iterator[Row]:
    """A row of diagnostics for each update."""
    for (arm, seed), diagnostics in results.training.items():
        row: dict[str, Cell] = {"arm": arm, "seed": seed}
        for name, value in diagnostics.items():
            if isinstance(value, list):
                per_epoch = enumerate(value, start=1)
                row |= {f"{name.removesuffix('s')}_epoch{epoch}": v for epoch, v in per_epoch}
            else:
                row[name] = value
        yield {**row, **results.origin}


def means(results: Results) -> Iterator[Row]:
    """Each arm's mean over the seeds, with its t interval over the units of inference."""
    for metric in METRICS:
        for arm in (BASE, *results.arms):
            scores = results.per_seed(metric, arm)
            test = t_test(list(results.per_unit(scores).values())) if scores else None
            low, high = (test and test.ci95) or (None, None)
            yield {
                "id": f"mean/{results.name}/{metric}/{arm}",
                "quantity": f"the mean {metric} of {arm}",
                "estimate": test.estimate if test else None,
                **{"ci_low": low, "ci_high": high, "seeds": len(scores)},
                "paper": MEAN_SCORES[metric].get(arm) if results.name == "retail" else None,
                "kl": results.mean_kl(arm, results.seeds),
                **{"metric": metric, "arms": arm, **results.origin},
            }


def bases(results: Results) -> Iterator[Row]:
    """A row for each model: its sampled and greedy scores, before and after uniform's update."""
    shown = {"sampled": BASE, "greedy": GREEDY, "uniform": "uniform"}
    shown["uniform_greedy"] = greedy("uniform")
    for name in dict.fromkeys(results.warm_starts.values()):
        row: dict[str, Cell] = {"id": f"{results.name}/{name}"}
        for metric in METRICS:
            means = {
                label: results.per_unit(results.per_seed(metric, arm)).get(name)
                for label, arm in shown.items()
                if (metric, arm) in results.scores
            }
            row |= {f"{label}_{metric}": mean for label, mean in means.items()}
        seeds = [seed for seed in results.seeds if results.warm_starts[seed] == name]
        yield row | {"seeds": " ".join(seeds), **results.origin}


def configuration(experiments: Mapping[str, Results]) -> Iterator[Row]:
    """Table 5, from the first experiment on τ²-bench and the first on BFCL.

    An experiment or an arm whose updates had another learning rate gets a row of its own.
    """
    firsts: dict[str, Results] = {}
    for results in experiments.values():
        firsts.setdefault(_column_of(results), results)
    for setting, (tau2, bfcl) in CONFIGURATION.items():
        section, key = setting.split(".")
        row: dict[str, Cell] = {"id": setting, "paper_tau2": tau2, "paper_bfcl": bfcl}
        for column in ("tau2", "bfcl"):
            first = firsts.get(column)
            row[column] = first.settings[section][key] if first else None
            if first and key == "learning_rate":
                row[column] = first.learning_rate()
            row[f"{column}_policy"] = first.policy if first else None
        yield row | {"scale": next(iter(firsts.values())).scale}
    for name, results in experiments.items():
        column, usual = _column_of(results), results.learning_rate()
        rates = {name: usual} if usual != firsts[column].learning_rate() else {}
        own = {f"{name}/{arm}": results.learning_rate(arm) for arm in results.arms}
        rates |= {label: rate for label, rate in own.items() if rate != usual}
        for label, rate in rates.items():
            origin = {f"{column}_policy": results.policy, "scale": results.scale}
            yield {"id": f"update.learning_rate/{label}", column: rate, **origin}


def _column_of(results: Results) -> str:
    return "bfcl" if results.benchmark == "bfcl" else "tau2"


def noise_rows(experiments: Mapping[str, Results], inputs: Mapping[str, Path]) -> Iterator[Row]:
    """Of each experiment with an `evaluation_draw`: its first arm, and its second against that."""

    def adapters(results: Results, like: Results) -> list[Path | None]:
        return [inputs.get(f"train/{results.name}/{like.arms[0]}/{seed}") for seed in like.seeds]

    firsts = [
        results for results in experiments.values() if not results.settings["evaluation_draw"]
    ]
    for again in experiments.values():
        same = (first for first in firsts if adapters(first, again) == adapters(again, again))
        if again.settings["evaluation_draw"] and (first := next(same, None)):
            yield from _shifts(first, again)


def _shifts(first: Results, again: Results) -> Iterator[Row]:
    arm, *others = again.arms
    shifts = pair(again.scores["support", arm], first.scores["support", arm]).per_seed

    def row(name: str, quantity: str, value: float, paper: float | None, *arms: str) -> Row:
        return {
            "id": f"{again.name}/{name}",
            "quantity": quantity,
            "estimate": float(value),
            "paper": paper,
            "common_noise": again.settings["common_noise"],
            "metric": "support",
            "arms": " ".join(arms),
            "seeds": len(shifts),
            "first_evaluation": first.name,
            **again.origin,
        }

    if len(shifts) < 2:
        return
    spread = float(np.sqrt(np.mean(np.square(SHIFTS_ON_REEVALUATION))))
    moved = row(
        "shift", f"root mean square shift of {arm}", np.sqrt(np.mean(shifts**2)), spread, arm
    )
    yield {**moved, "per_seed": number_list(shifts)}
    for other in others[:1]:
        gaps = again.paired("support", other, arm).per_seed
        if len(gaps) > 1:
            error = gaps.std(ddof=1) / np.sqrt(len(gaps))
            measured = row("error", f"standard error of {other} - {arm}", error, None, other, arm)
            yield {**measured, "per_seed": number_list(gaps)}
