"""The result tables that only list scores and settings, and test no prediction."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from turncredit.credit.profile import mean_of
from turncredit.results.contrasts import of_seed_scores
from turncredit.results.csv_file import Cell, Row, csv_text
from turncredit.results.estimate_row import EstimateRow
from turncredit.results.experiment import METRICS, Results, task_scores_in
from turncredit.results.published import CONFIGURATION, MEAN_SCORES, SHIFTS_ON_REEVALUATION
from turncredit.settings.claims import Metric
from turncredit.settings.evaluations import BASE, GREEDY, greedy
from turncredit.statistics.contrast import pair

_MEAN_COLUMNS = (
    "id",
    "quantity",
    "estimate",
    "ci_low",
    "ci_high",
    "seeds",
    "paper",
    "kl",
    "metric",
    "arms",
)
NOISE_COLUMNS = (
    *("id", "quantity", "estimate", "paper", "per_seed", "common_noise", "metric", "arms", "seeds"),
    *("first_evaluation", "scale", "experiment", "policy"),
)


def seed_scores(results: Results, metrics: Sequence[Metric] = METRICS) -> Iterator[Row]:
    """Yield a CSV row for each arm's mean score on each seed, empty if the update diverged."""
    for metric, arm, seed in product(metrics, (BASE, *results.arms), results.seeds):
        score = mean_of(results.scores[metric, arm][seed].values())
        yield {"metric": metric, "arm": arm, "seed": seed, "score": score, **results.origin}


def task_scores(results: Results) -> Iterator[Row]:
    """List an experiment's score for each metric, arm, seed and task. A diverged one is empty."""
    episodes = results.settings.get("evaluation", {}).get("episodes_per_task")
    for metric, arm, seed in product(METRICS, (BASE, *results.arms), results.seeds):
        model = {"warm_start": results.warm_starts[seed]} if results.warm_starts else {}
        for task in results.scores[metric, BASE][seed]:
            score = results.scores[metric, arm][seed].get(task)
            row = {"metric": metric, "arm": arm, "seed": seed, "task": task, "score": score}
            yield {**row, **results.origin, "episodes": episodes, **model}


def scores_csv(folders: Mapping[str, Mapping[str, Path]]) -> str:
    """Return CSV text with each arm's mean scores on each seed and held-out task.

    `folders[arm][seed]` is the folder of that evaluation. The columns are arm, seed, task, success
    and support, which is the partial-credit score and is empty where a task has none. An update
    that diverged has no episodes, and so no rows.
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
    """List what each update reported about itself, such as its KL, for training.csv."""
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
    """List each arm's mean score with its t interval, beside the paper's mean on retail."""
    for metric, arm in product(METRICS, (BASE, *results.arms)):
        row = of_seed_scores(results, metric, arm).row(f"mean/{results.name}/{metric}/{arm}")
        row.quantity = f"the mean {metric} of {arm}"
        row.details["paper"] = MEAN_SCORES[metric].get(arm) if results.name == "retail" else None
        row.details["kl"] = results.mean_report("kl", arm)
        yield row.cells((*_MEAN_COLUMNS, *results.origin))


def bases(results: Results) -> Iterator[Row]:
    """Yield a CSV row for each base model: its scores before and after a uniform-credit update."""
    shown = {"sampled": BASE, "greedy": GREEDY, "uniform": "uniform"}
    shown["uniform_greedy"] = greedy("uniform")
    for name in dict.fromkeys(results.warm_starts.values()):
        row: dict[str, Cell] = {"id": f"{results.name}/{name}"}
        for metric in METRICS:
            for label, arm in shown.items():
                if (metric, arm) in results.scores:
                    means = results.per_unit(results.per_seed(metric, arm))
                    row[f"{label}_{metric}"] = means.get(name)
        seeds = [seed for seed in results.seeds if results.warm_starts[seed] == name]
        yield row | {"seeds": " ".join(seeds), **results.origin}


def configuration(experiments: Mapping[str, Results]) -> Iterator[Row]:
    """Yield Table 5's rows: our hyperparameters on τ²-bench and BFCL, beside the paper's.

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
        by_arm = {f"{name}/{arm}": results.learning_rate(arm) for arm in results.arms}
        rates |= {label: rate for label, rate in by_arm.items() if rate != usual}
        for label, rate in rates.items():
            origin = {f"{column}_policy": results.policy, "scale": results.scale}
            yield {"id": f"update.learning_rate/{label}", column: rate, **origin}


def _column_of(results: Results) -> str:
    return "bfcl" if results.benchmark == "bfcl" else "tau2"


def noise_rows(
    experiments: Mapping[str, Results], inputs: Mapping[str, Path]
) -> Iterator[EstimateRow]:
    """Yield results rows on how much a trained policy's score changes when it is evaluated again.

    Each experiment that re-evaluates another's LoRA adapters gets a row for the root mean square
    change in its first arm's score, and one for the standard error of the gap between its first two
    arms.
    """

    def adapters(results: Results, like: Results) -> list[Path | None]:
        return [inputs.get(f"train/{results.name}/{like.arms[0]}/{seed}") for seed in like.seeds]

    firsts = [first for first in experiments.values() if not first.settings["evaluation_draw"]]
    for again in experiments.values():
        same = (first for first in firsts if adapters(first, again) == adapters(again, again))
        if again.settings["evaluation_draw"] and (first := next(same, None)):
            yield from _shifts(first, again)


def _shifts(first: Results, again: Results) -> Iterator[EstimateRow]:
    arm, *others = again.arms
    shifts = pair(again.scores["support", arm], first.scores["support", arm]).per_seed
    if len(shifts) < 2:
        return
    details = {"metric": "support", "first_evaluation": first.name, **again.origin}
    details["common_noise"] = again.settings["common_noise"]
    yield EstimateRow(
        id=f"{again.name}/shift",
        quantity=f"root mean square shift of {arm}",
        arms=[arm],
        estimate=float(np.sqrt(np.mean(shifts**2))),
        seeds=len(shifts),
        per_seed=shifts,
        details={**details, "paper": float(np.sqrt(np.mean(np.square(SHIFTS_ON_REEVALUATION))))},
    )
    if others and len(gaps := again.paired("support", others[0], arm).per_seed) > 1:
        yield EstimateRow(
            id=f"{again.name}/error",
            quantity=f"standard error of {others[0]} - {arm}",
            arms=[others[0], arm],
            estimate=float(gaps.std(ddof=1) / np.sqrt(len(gaps))),
            seeds=len(shifts),
            per_seed=gaps,
            details={**details},
        )
