"""`turncredit power`: how many seeds or models it takes to detect a gap between two arms."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from turncredit.cli import scores as table
from turncredit.errors import InputError
from turncredit.results.terminal import plain_console, plain_table
from turncredit.statistics.power import MAX_SEEDS, POWER, Pilot, task_variance
from turncredit.wording import counted, listed

_USUAL_SEEDS = (5, 12, 32)
_EVALUATION_SIZES = (0.5, 1, 2, 4)  # times the pilot's


def power(
    scores: Annotated[Path, typer.Argument(help="A pilot's scores, as `compare` takes them.")],
    arm: table.Arm,
    against: table.Against,
    metric: table.Metric = None,
    column: table.Columns = None,
    no_summaries: table.NoSummaries = False,
    one_unit: table.OneUnit = False,
    effect: Annotated[float | None, typer.Option(help="The difference to detect.")] = None,
    seeds: Annotated[int | None, typer.Option(min=2, max=MAX_SEEDS, help="Planned.")] = None,
    models: Annotated[
        int | None,
        typer.Option(min=2, max=MAX_SEEDS, help="Planned, if seeds share a `warm_start`."),
    ] = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=10**9, help="Planned evaluation episodes an arm and seed."),
    ] = None,
    episodes_per_task: Annotated[
        int | None, typer.Option(min=1, help="In the pilot, if the file has no column `episodes`.")
    ] = None,
    wanted: Annotated[
        float, typer.Option("--power", min=0.1, max=0.99, help="The chance of detection.")
    ] = POWER,
    as_json: table.AsJson = False,
) -> None:
    """Plan how many seeds are needed to detect --effect, or what effect --seeds can detect.

    The noise is estimated from two arms' scores in a small earlier run. If the column `warm_start`
    shows that seeds share a base model, those seeds are not independent, so the number of base
    models is planned instead.
    """
    if (effect is not None and not (math.isfinite(effect) and effect)) or math.isnan(wanted):
        raise InputError("--effect and --power: expected finite numbers other than 0")
    arms = [arm, against]
    read = table.read_pairs(scores, arms, metric, column, no_summaries, one_unit, "episodes")
    pilot, left_out = _pilot(scores, read)
    pilot_seeds = len(read.pairs.seeds)
    by_model = pilot.seeds < pilot_seeds or bool(models and read.warm_starts)
    if by_model and seeds:
        raise InputError(f"{scores}: its seeds share warm starts, so plan --models and not --seeds")
    if models and not by_model:
        raise InputError(f"{scores}: --models needs a column `warm_start`. Plan --seeds")
    if pilot.tasks == 1 and episodes:
        raise InputError(f"{scores}: planning --episodes needs scores by task, in a column `task`")

    per_task = episodes_per_task or (round(read.episodes) if read.episodes > 1 else 1)
    sizes = [round(pilot.tasks * factor) for factor in _EVALUATION_SIZES if pilot.tasks > 1] or [1]
    planned, plans = seeds or models, []
    for tasks in [math.ceil(episodes / per_task)] if episodes else sizes:
        needed = [pilot.seeds_needed(effect, tasks, wanted)] if effect else _USUAL_SEEDS
        plans += [
            {
                "models": count if by_model else None,
                "seeds": count and math.ceil(count * pilot_seeds / pilot.seeds),
                "tasks": tasks if pilot.tasks > 1 else None,
                "episodes": tasks * per_task if pilot.tasks > 1 else None,
                "power": pilot.power(effect, count, tasks) if effect and count else None,
                "smallest_effect": count and pilot.smallest_effect(count, tasks, wanted),
            }
            for count in ([planned] if planned else needed)
        ]
    result = {
        "format": "power/1",
        "arm": arm,
        "against": against,
        "metric": read.metric,
        "effect": effect,
        "wanted_power": wanted,
        "pilot_seeds": pilot_seeds,
        "pilot_tasks": pilot.tasks,
        "pilot_models": pilot.seeds if by_model else None,
        "episodes_per_task": per_task,
        "seed_deviation": math.sqrt(pilot.seed_variance),
        "left_out": left_out,
        "plans": plans,
    }
    if as_json:
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        _print(result)


def _pilot(path: Path, read: table.PairedScores) -> tuple[Pilot, list[str]]:
    """Estimate from a small run's scores how the gap between two arms varies by seed and by task.

    Seeds that share a base model count as one. Also returns the seeds and tasks that lack a score.
    """
    pairs = read.pairs
    common = set.intersection(*map(set, pairs.tasks))
    if not common:
        raise InputError(f"{path}: no task has both arms' scores on every seed")
    by_unit = defaultdict(list)
    for seed, row, tasks in zip(pairs.seeds, pairs.per_task, pairs.tasks, strict=True):
        by_unit[read.warm_starts.get(seed, seed)].append(row[[task in common for task in tasks]])
    gaps = np.array([np.mean(rows, axis=0) for rows in by_unit.values()])
    left_out = [f"seed {seed}" for seed in pairs.unpaired_seeds]
    left_out += [f"task {task}" for task in sorted({task for _, task in pairs.unpaired_tasks})]
    tested = pairs.pooled(read.warm_starts).per_seed
    if np.ptp(tested) == 0:
        units = "warm starts" if read.warm_starts else "seeds"
        raise InputError(f"{path}: a pilot needs at least two {units} whose differences vary")
    # `compare` takes each seed's own tasks. Only those that all share show a task's noise.
    pilot = Pilot(len(gaps), len(common), float(tested.var(ddof=1)), task_variance(gaps))
    return pilot, left_out


def _print(result: dict[str, Any]) -> None:
    say, effect, models = plain_console().print, result["effect"], result["pilot_models"]
    unit, by_task = "models" if models else "seeds", result["pilot_tasks"] > 1
    on_metric = f" on {result['metric']}" if result["metric"] else ""
    pilot = counted(result["pilot_seeds"], "seed") + (f" of {models} models" if models else "")
    if by_task:
        episodes = counted(result["episodes_per_task"], "episode")
        pilot += f", {result['pilot_tasks']} tasks × {episodes}"
    say(f"{result['arm']} - {result['against']}{on_metric}. The pilot: {pilot}.")
    say(f"Over {unit}, the difference has a deviation of {result['seed_deviation']:.3g}.\n")
    counts = [unit, "seeds", "tasks", "episodes"] if by_task else [unit, "seeds"]
    columns = {name: (name, ",") for name in counts}  # each with its heading and its format
    if effect:
        columns["power"] = f"power for {effect:g}", ".0%"
    columns["smallest_effect"] = f"smallest effect at {result['wanted_power']:.0%} power", ".3g"
    shown = plain_table(*(heading for heading, _ in columns.values()))
    for plan in result["plans"]:
        cells = ("" if plan[c] is None else format(plan[c], columns[c][1]) for c in columns)
        shown.add_row(next(cells) or f"over {MAX_SEEDS:,}", *cells)
    say(shown)
    say(f"\nPower allows for the pilot's own error, so a larger pilot asks for fewer {unit}.")
    if models:
        say("The test is over models, each with as many seeds as in the pilot.")
    if by_task:
        say("Episodes are for each arm and seed. More of them means more tasks.")
    if result["left_out"]:
        say(f"Left out, for missing scores: {listed(result['left_out'])}.")
