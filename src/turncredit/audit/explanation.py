"""Say why one arm beat another, for `turncredit explain`: as plain data, and as it is printed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import zip_longest
from textwrap import shorten
from typing import Any

from turncredit.audit import divergence
from turncredit.audit.divergence import KINDS, Pair
from turncredit.audit.findings import rows_of
from turncredit.audit.stored_run import HOW_TO_GET_THE_REST, StoredRun
from turncredit.errors import InputError
from turncredit.results.target import target_named
from turncredit.results.terminal import plain_console, plain_table
from turncredit.wording import counted

Explanation = dict[str, Any]
_CHARACTERS_A_TURN = 130


def explain_row(run: StoredRun, wanted: str, examples: int) -> Explanation:
    """Explain the gap between two arms that the row `wanted` of a results table reports.

    The returned dict splits the gap by the turn at which the arms' paired episodes first differ. It
    also has the share of each arm's credit on each kind of turn, and up to `examples` pairs.
    """
    ((row, cells),) = rows_of(run.table, wanted).items()
    target, inputs = target_named(run.record["stage"]), run.record["inputs"]
    source = target.provenance(run.table.stem, cells, target.settings(**run.record["settings"]))
    arms = cells.get("quantity", "").split(" - ")
    if len(arms) != 2 or not source.metric or not {*arms} <= {*source.arms} or source.also:
        raise InputError(f"{run.table}: row {row} is not a run of one arm against another")
    paths = {seed: [inputs[source.input_name(arm, seed)] for arm in arms] for seed in source.seeds}
    here = [seed for seed in paths if not any(map(run.leaves_out, paths[seed]))]
    if not here:
        raise run.no_episodes_error(f"row {row}")
    evaluations = {seed: [run.episodes(path) for path in paths[seed]] for seed in here}
    seeds = [seed for seed in here if all(evaluations[seed])]  # a diverged update has no episodes
    pairs = []
    for ours, theirs in map(evaluations.__getitem__, seeds):
        pairs += divergence.paired(ours, theirs, source.metric, 1 / len(seeds))

    # The base has no training batch, and a whole run does not keep its batches.
    trained = (arm for arm in arms if f"train/{source.experiment}/{arm}/{here[0]}" in inputs)
    credit = {arm: Counter[str]() for arm in trained}
    episodes_in, errors = cache(run.episodes), {}
    for arm, totals in credit.items():
        for seed in seeds:
            trained_on = run.record_of(inputs[f"train/{source.experiment}/{arm}/{seed}"])["inputs"]
            batch = episodes_in(trained_on["rollouts"])
            totals.update(divergence.credit_by_kind(batch, run.credit(trained_on["credit"])))
            errors[trained_on["rollouts"]] = divergence.errors_by_kind(batch)
    return {
        "table": run.table.as_posix(),
        "row": row,
        "arm": arms[0],
        "against": arms[1],
        "metric": source.metric,
        "experiment": source.experiment,
        "seeds": len(seeds),
        "seeds_not_here": len(paths) - len(here),
        "policy": cells.get("policy"),
        "scale": cells.get("scale"),
        **divergence.tally(pairs),
        "identical": sum(pair.divergence is None for pair in pairs),
        **divergence.tally_by_divergence(pairs),
        "credit": {arm: _shares(totals) for arm, totals in credit.items()},
        "base_errors": _shares(sum(errors.values(), Counter())) if errors else {},
        "examples": [_example(pair) for pair in _typical(pairs)[:examples]],
    }


def _shares(totals: Counter[str]) -> dict[str, float]:
    return {kind: totals[kind] / (totals.total() or 1) for kind in KINDS}


def _typical(pairs: Sequence[Pair]) -> list[Pair]:
    """Pick one pair of episodes for each winner and kind of first unequal turn, commonest first."""
    alike = defaultdict(list)
    for pair in pairs:
        if pair.gap and pair.kind:
            alike[pair.gap > 0, pair.kind].append(pair)
    return [group[0] for group in sorted(alike.values(), key=len, reverse=True)]


def _example(pair: Pair) -> dict[str, Any]:
    return {
        "seed": pair.ours.seed,
        "task": pair.ours.task_id,
        "replicate": pair.ours.replicate,
        "gap": pair.gap,
        "turn": (pair.divergence or 0) + 1,
        "kind": pair.kind,
        "shown": pair.ours.turns[pair.divergence or 0].context,
        "arm": [turn.text for turn in pair.ours.turns],
        "against": [turn.text for turn in pair.theirs.turns],
    }


def print_explanation(found: Explanation) -> None:
    """Print why one arm beat another: wins and losses, where credit went, and example episodes."""
    console, arm, against = plain_console(), found["arm"], found["against"]
    console.print(f"{found['row']}: {arm} - {against}, in {found['metric']}", style="bold")
    console.print(f"{found['policy']}, scale {found['scale']}.")
    if found["seeds_not_here"]:
        total = found["seeds"] + found["seeds_not_here"]
        console.print(f"From {found['seeds']} of {total} seeds. {HOW_TO_GET_THE_REST}")
    console.print(
        f"Of {counted(found['pairs'], 'pair')} of episodes, {arm} won {found['won']:,} and lost "
        f"{found['lost']:,}, which makes {found['contribution']:+.4f}. "
        f"{found['identical']:,} are the same throughout."
    )
    for column, title in (("kind", "diverge at a"), ("turn", "diverge at turn")):
        table = plain_table(title, "pairs", "won", "lost", "adds")
        for row in found[f"by_{column}"]:
            counts = (f"{row[name]:,}" for name in ("pairs", "won", "lost"))
            table.add_row(str(row[column]), *counts, f"{row['contribution']:+.4f}")
        console.print("", table)
    if turn := found["deciding_turn"]:
        console.print(f"A divergence at turn {turn} is the surest to change the outcome.")
    table = plain_table("share", *KINDS)
    lines = {f"of {name}'s credit": shares for name, shares in found["credit"].items()}
    for label, shares in (lines | {"of the base's errors": found["base_errors"]}).items():
        table.add_row(label, *(f"{share:.0%}" for share in shares.values()))
    if lines:
        console.print("", table)
    for example in found["examples"]:
        _print_example(example, arm, against)


def _print_example(example: Mapping[str, Any], arm: str, against: str) -> None:
    def brief(text: str) -> str:
        return shorten(text, _CHARACTERS_A_TURN, placeholder="…")

    console = plain_console()
    heading = "\nSeed {seed}, task {task}, replicate {replicate}".format_map(example)
    console.print(f"{heading}: {arm if example['gap'] > 0 else against} won", style="bold")
    console.print(f"Before turn {example['turn']} both were shown: {brief(example['shown'])}")
    table = plain_table("turn")
    table.add_column(arm, overflow="fold")
    table.add_column(against, overflow="fold")
    for turn, texts in enumerate(zip_longest(example["arm"], example["against"], fillvalue=""), 1):
        label, style = (f"{turn} >", "bold") if turn == example["turn"] else (str(turn), None)
        table.add_row(label, *map(brief, texts), style=style)
    console.print(table)
