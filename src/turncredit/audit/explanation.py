"""`turncredit explain`: a row's explanation as plain data, and as it is printed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from textwrap import shorten
from typing import Any

from rich.console import Console

from turncredit.audit import divergence
from turncredit.audit.divergence import KINDS, Pair
from turncredit.audit.findings import printed_rows
from turncredit.audit.shelf import THE_REST, Shelf
from turncredit.episodes.record import Episode
from turncredit.errors import InputError
from turncredit.results.rows import find_row, row_id
from turncredit.results.target import target_named
from turncredit.results.terminal import plain_console, plain_table
from turncredit.settings.claims import BASE
from turncredit.wording import counted, printable

Explanation = dict[str, Any]
_CHARACTERS_A_TURN = 130


def explain_row(shelf: Shelf, wanted: str, examples: int) -> Explanation:
    """For a row that is one arm against another."""
    table, record = shelf.table, shelf.record
    rows, target = printed_rows(table), target_named(record["stage"])
    ids = [row_id(table, cells) for cells in rows]
    cells = rows[index := find_row(table, ids, wanted)]
    provenance = target.provenance(table.stem, cells, target.settings(**record["settings"]))
    arms = cells.get("quantity", "").split(" - ")
    if (
        len(arms) != 2
        or not (provenance.metric and {*arms} <= {*provenance.arms})
        or provenance.also
    ):
        raise InputError(f"{table}: row {ids[index]} is not a run of one arm against another")
    inputs, by_seed = record["inputs"], {}
    shares: dict[str, Counter[str]] = defaultdict(Counter)
    reads = {
        seed: [inputs[provenance.input_name(arm, seed)] for arm in arms]
        for seed in provenance.seeds
    }
    here = [seed for seed, paths in reads.items() if not any(map(shelf.lacks, paths))]
    if not here:
        raise shelf.lack_of(f"row {ids[index]}")
    for seed in here:
        ours, theirs = map(shelf.episodes, reads[seed])
        if not (ours and theirs):  # an update diverged
            continue
        by_seed[seed], batches = (ours, theirs), {}
        for arm in (arm for arm in arms if arm != BASE):
            made_of = shelf.record_of(inputs[f"train/{provenance.experiment}/{arm}/{seed}"])[
                "inputs"
            ]
            if (rollouts := made_of["rollouts"]) not in batches:
                batches[rollouts] = shelf.episodes(rollouts)
                shares["errors"].update(divergence.errors_by_kind(batches[rollouts]))
            credits = shelf.credit(made_of["credit"])
            shares[f"credit/{arm}"].update(divergence.credit_by_kind(batches[rollouts], credits))
    pairs = [
        pair
        for sides in by_seed.values()
        for pair in divergence.paired(*sides, provenance.metric, 1 / len(by_seed))
    ]
    return {
        **{"table": table.as_posix(), "row": ids[index], "arm": arms[0], "against": arms[1]},
        **{"metric": provenance.metric, "experiment": provenance.experiment, "seeds": len(by_seed)},
        "seeds_not_here": len(reads) - len(here),
        **{name: cells.get(name) for name in ("policy", "scale")},
        **divergence.tally(pairs),
        "identical": sum(pair.parting is None for pair in pairs),
        **divergence.by_parting(pairs),
        "credit": {arm: _shares(shares[f"credit/{arm}"]) for arm in arms if arm != BASE},
        "base_errors": _shares(shares["errors"]),
        "examples": [_example(pair) for pair in _typical(pairs)][:examples],
    }


def _shares(totals: Mapping[str, float]) -> dict[str, float]:
    return {kind: totals.get(kind, 0) / (sum(totals.values()) or 1) for kind in KINDS}


def _typical(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """The first of each outcome and kind of parting, the commonest first."""
    alike = defaultdict(list)
    for pair in (pair for pair in pairs if pair.gap and pair.kind):
        alike[pair.gap > 0, pair.kind].append(pair)
    return (each[0] for each in sorted(alike.values(), key=len, reverse=True))


def _example(pair: Pair) -> dict[str, Any]:
    def said(episode: Episode) -> list[str]:
        return [turn.text for turn in episode.turns]

    first = pair.ours
    return {
        **{"seed": first.seed, "task": first.task_id, "replicate": first.replicate},
        **{"gap": pair.gap, "turn": (pair.parting or 0) + 1, "kind": pair.kind},
        "shown": first.turns[pair.parting or 0].context,
        **{"arm": said(pair.ours), "against": said(pair.theirs)},
    }


def print_explanation(found: Explanation) -> None:
    """From the counts to the examples."""
    console, arm, against = plain_console(), found["arm"], found["against"]
    console.print(
        printable(f"{found['row']}: {arm} - {against}, in {found['metric']}"), style="bold"
    )
    console.print(printable(f"{found['policy']}, scale {found['scale']}."))
    if absent := found["seeds_not_here"]:
        console.print(f"From {found['seeds']} of {found['seeds'] + absent} seeds. {THE_REST}.")
    console.print(
        f"Of {counted(found['pairs'], 'pair')} of episodes, {arm} won {found['won']:,} and lost "
        f"{found['lost']:,}, which makes {found['contribution']:+.4f}. "
        f"{found['identical']:,} are the same throughout."
    )
    for column, title in (("kind", "first part at a"), ("turn", "first part at turn")):
        table = plain_table(title, "pairs", "won", "lost", "adds")
        for row in found[f"by_{column}"]:
            counts = (f"{row[name]:,}" for name in ("pairs", "won", "lost"))
            table.add_row(str(row[column]), *counts, f"{row['contribution']:+.4f}")
        console.print("", table)
    if turn := found["deciding_turn"]:
        console.print(f"A parting at turn {turn} is the surest to change the outcome.")
    table = plain_table("share", *KINDS)
    lines = {f"of {name}'s credit": shares for name, shares in found["credit"].items()}
    for label, shares in (lines | {"of the base's errors": found["base_errors"]}).items():
        table.add_row(label, *(f"{share:.0%}" for share in shares.values()))
    console.print("", table)
    for example in found["examples"]:
        _print_example(console, example, arm, against)


def _print_example(console: Console, example: Mapping[str, Any], arm: str, against: str) -> None:
    def brief(text: str) -> str:
        return printable(shorten(text, _CHARACTERS_A_TURN, placeholder="…"))

    heading = "\nSeed {seed}, task {task}, replicate {replicate}".format_map(example)
    console.print(
        printable(f"{heading}: {arm if example['gap'] > 0 else against} won"), style="bold"
    )
    console.print(f"Before turn {example['turn']} both were shown: {brief(example['shown'])}")
    table = plain_table("turn", arm, against)
    for column in table.columns[1:]:
        column.justify, column.no_wrap, column.overflow = "left", False, "fold"
    for turn, texts in enumerate(zip_longest(example["arm"], example["against"], fillvalue=""), 1):
        is_parting = turn == example["turn"]
        table.add_row(f"{turn}{' >' * is_parting}", *map(brief, texts), style="bold" * is_parting)
    console.print(table)
