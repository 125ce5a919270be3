"""Print the report of `turncredit vd`, on how much the verifier sees in some logs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import TextWrapper

from rich.console import Console
from rich.table import Table

from turncredit.density.error_classes import ErrorClass
from turncredit.logs.faults import UNKNOWN_TOOL
from turncredit.logs.scored_log import MISSES_REWARD
from turncredit.logs.tau.tasks import WRONG_ID
from turncredit.results.published import RETAIL_CHAINS, VD_RANGES
from turncredit.results.terminal import plain_console, plain_table
from turncredit.results.vd import Report, title_of
from turncredit.wording import counted, listed, printable

_CAUSES_SHOWN = 5
_FILES_DESCRIBED = 30
_TRUSTED_AGREEMENT = 0.95
_FEW_TASKS = 10
_CALLS, *_, _VD = RETAIL_CHAINS["calls"]
_PAPER = [
    {"log": "the paper, retail", "k": "1", "C": f"{_CALLS}", "V_d": f"{_VD}"},
    {"log": "the paper, BFCL", "k": "2", "C": "5-6", "V_d": "{}-{}".format(*VD_RANGES["bfcl"])},
]
_LEGEND = (
    "k is the median number of turns that raise the verifier's score (on BFCL, that change state), "
    "and C that of the calls in a success."
)
_VARIANTS = {
    "k1_share": "Share of the episodes with progress in which k is 1",
    "tools": "C, as distinct tools",
    "vd_tools": "k over the distinct tools",
    "ancestors": "C, as ancestors of the writes",
    "vd_ancestors": "k over the ancestors of the writes",
    "k_per_call_turn": "k over the turns with calls",
    "write_fraction": "Share of the calls that write, in the median episode with progress",
    "chain_completion": "Share of the episodes that complete a write",
    "grounded_share": "Share of the writes' arguments that earlier reads returned",
    "grounded_id_share": "Share of the writes' ids that earlier reads returned",
}


def print_vd(report: Report, details: bool = False) -> None:
    """Print how much the verifier sees in some logs: a row for each domain, with any caveats.

    `details` adds a row for each file, and other ways to count an episode's steps.
    """
    console, names, pools = plain_console(), short_names(report), report["pooled"]
    console.print(_table([_row(title_of(d), pool) for d, pool in pools.items()], _PAPER))
    for domain, pool in pools.items():
        files = [file for file in report["files"] if file["domain"] == domain]
        title, lines = one_line(title_of(domain)), list(_caveats(pool))
        for file in files[:_FILES_DESCRIBED]:
            lines += (f"{names[file['file']]}: {line}" for line in _warnings(file))
        if lines or details:
            console.print(f"\n{title}" if len(pools) > 1 or details else "", style="bold")
        for line in lines:
            _paragraph(console, line)
        if details:
            _print_details(console, pool, files, names)
    console.print()
    if others := [f"{path} ({cause})" for path, cause in report["passed_over"].items()]:
        shown = listed(others if details else list(report["passed_over"]), 3, "; ")
        _paragraph(console, f"Passed over {counted(len(others), 'file')}: {shown}.")
    _paragraph(console, _LEGEND if details else f"{_LEGEND} --details shows more.")


def one_line(text: str) -> str:
    """Escape a name from a log, so that it can neither steer the terminal nor add a line."""
    return " ".join(printable(text).split())


def short_names(report: Report) -> dict[str, str]:
    """Map the path of each log file in a report to a short label to print: its file name.

    If two files share a name, all the labels are paths from the files' common folder.
    """
    files = list(dict.fromkeys(file["file"] for file in report["files"]))
    if len({Path(file).name for file in files}) == len(files):
        return {file: Path(file).name for file in files}
    shared = os.path.commonpath([Path(file).absolute() for file in files])
    return {file: os.path.relpath(file, shared) for file in files}


def _row(name: str, summary: Report) -> dict[str, str]:
    """Format one log's or domain's measurements as table cells. An undefined one is left empty."""
    interval, verdicts = summary["intervals"]["vd"], summary["verdicts"]
    errors = {name: count for name, count in summary["first_error"].items() if count}
    return {
        "log": one_line(name),
        "episodes": f"{summary['episodes']:,}",
        "successes": f"{summary['successful']:,}" if summary["graded"] else "",
        "k": _number(summary["k_median"]),
        "C": _number(summary["calls"]),
        "V_d": _number(summary["vd"]),
        "95% interval": _interval(interval, summary),
        "V_d bounds": "-".join(map(_number, summary["vd_bounds"] or ())),
        "agree": "{agree:,}/{logged:,}".format_map(verdicts) if verdicts["logged"] else "",
        "first errors": "\n".join(
            f"{name} {count / sum(errors.values()):4.0%}"
            for name, count in errors.items()
            if errors.keys() != {ErrorClass.UNKNOWN}
        ),
    }


def _table(rows: Sequence[Mapping[str, str]], beside: Sequence[Mapping[str, str]] = ()) -> Table:
    """Build a terminal table of `rows`, followed by the rows `beside`, dimmed, for comparison.

    A column that is empty in every row is left out.
    """
    columns = [name for name in rows[0] if any(row.get(name) for row in (*rows, *beside))]
    table = plain_table(*columns)
    for row in (*rows, *beside):
        table.add_row(*(row.get(n, "") for n in columns), style="dim" if row in beside else "")
    return table


def _caveats(pool: Report) -> Iterator[str]:
    """Yield the warnings to print under one domain's measurements, such as too few tasks."""
    if not pool["scored"]:
        yield (
            "No turn has a score. To add the verifier's, give each episode `turn_scores` (in "
            "turns/1, each turn's `progress`), or name their key with --field turn_scores=KEY."
        )
    elif not pool["with_progress"]:
        yield "No episode shows progress."
    if pool["vd_bounds"]:
        yield "The bounds are for a reward that one turn earns, and one that all turns earn alike."
    if not pool["calls"]:
        yield "The median episode has no tool call. C counts calls, so log each action as one."
    elif pool["vd"] is not None and pool["k_median"] > pool["calls"]:
        yield "k exceeds C, since turns without a call earn progress. V_d is capped at 1."
    if pool["vd"] is not None and 1 < pool["tasks"] < _FEW_TASKS:
        yield f"With {counted(pool['tasks'], 'task')}, the interval is not to be trusted."
    if pool["chain_from"] == "all":
        cause = "none succeeded" if pool["graded"] else "the log does not say which succeeded"
        yield f"C is taken from all episodes, since {cause}."
    elif pool["chain_from"] == "with_progress":
        idle = pool["chain_without_progress"]
        yield (
            "WARNING: k and C are both taken from the episodes with progress. The paper takes C "
            f"from {'the successes' if pool['successful'] else 'all episodes'}, but here "
            + (f"{idle:.0%} of those have no k." if idle >= 0.5 else "their C fits no such k.")
        )
    if 0 < pool["graded"] < pool["episodes"]:
        yield f"The outcome of {counted(pool['episodes'] - pool['graded'], 'episode')} is unknown."
    yield from _by_cause("skipped", pool["skipped_causes"])


def _warnings(file: Report) -> Iterator[str]:
    """Yield the warnings about one log file, such as verdicts that our replay does not confirm."""
    verdicts, remarks = file["verdicts"], file["remarks"]
    if wrong := remarks.get(WRONG_ID):
        yield (
            f"WARNING: its task ids are wrong in {counted(wrong, 'episode')}. Those tasks were "
            "recovered from the logged action checks."
        )
    if missed := remarks.get(MISSES_REWARD):
        yield (
            f"WARNING: in {counted(missed, 'episode')}, progress does not end at the `reward` (or "
            "at 1, for a success without one). k leaves out any reward that the scores do not hold."
        )
    if differing := verdicts["logged"] - verdicts["agree"]:
        # A judge's verdict cannot be replayed, so the state's says more about the release.
        checked = file["state_verdicts"] if file["state_verdicts"]["logged"] else verdicts
        doubtful = checked["agree"] < _TRUSTED_AGREEMENT * checked["logged"]
        where = [f"{miss['index']} (task {miss['task_id'][:40]})" for miss in file["disagreements"]]
        yield (
            f"{'WARNING: the' if doubtful else 'The'} replay's verdict differs from the log's in "
            f"{counted(differing, 'episode')}, {'as ' if differing > 3 else ''}at index "
            f"{', '.join(where[:3])}."
            + (" It may be from a release with other tools or data." if doubtful else "")
        )
    yield from (note for note in file["notes"] if note.startswith("WARNING"))


def _print_details(
    console: Console, pool: Report, files: Sequence[Report], names: Mapping[str, str]
) -> None:
    variants = plain_table("variant", "estimate", "95% interval")
    for name, words in _VARIANTS.items():
        if pool[name] is not None:
            variants.add_row(words, _number(pool[name]), _interval(pool["intervals"][name], pool))
    for name, share in pool["first_error_shares"].items():
        if pool["first_error"][name]:
            words = f"Share of the failures whose first error is `{name}`"
            variants.add_row(words, _number(share["share"]), _interval(share["interval"], pool))
    console.print(variants)
    if pool["no_progress_causes"] and pool["scored"]:
        causes = (f"{n:,} where {cause}" for cause, n in pool["no_progress_causes"].items())
        _paragraph(console, f"Episodes without progress: {'; '.join(causes)}.")
    if pool["idle_tasks"]:
        tasks = f"{pool['idle_tasks']:,} of these {counted(pool['tasks'], 'task')}"
        _paragraph(console, f"An agent that does nothing passes the state check on {tasks}.")
    if len(files) > 1:
        console.print(_table([_row(names[file["file"]], file) for file in files]))
    for file in files[:_FILES_DESCRIBED]:
        graded = file["release"] and f"graded with {file['release']}"
        facts = ", ".join(fact[:100] for fact in (file["kind"], file["policy"], graded) if fact)
        _paragraph(console, f"{names[file['file']]} ({facts})")
        for line in _remarks(file):
            _paragraph(console, line, "  - ")
    if len(files) > _FILES_DESCRIBED:
        _paragraph(console, "--json describes the other files.")


def _remarks(file: Report) -> Iterator[str]:
    """Yield the minor remarks on one log file, which only `turncredit vd --details` prints."""
    remarks = {r: n for r, n in file["remarks"].items() if r not in (WRONG_ID, MISSES_REWARD)}
    prefix = UNKNOWN_TOOL.format("")
    unknown = [remark for remark in remarks if remark.startswith(prefix)]
    if tools := [f"{name.removeprefix(prefix)} ({remarks.pop(name):,})" for name in unknown]:
        yield f"Episodes call tools that the installed release lacks: {listed(tools, 6)}."
    yield from _by_cause("", remarks)
    yield from (note for note in file["notes"] if not note.startswith("WARNING"))


def _by_cause(fate: str, causes: Mapping[str, int]) -> Iterator[str]:
    for cause, count in list(causes.items())[:_CAUSES_SHOWN]:
        yield f"{counted(count, 'episode')} {fate}".rstrip() + f": {cause}."
    if len(causes) > _CAUSES_SHOWN:
        yield f"--json lists {len(causes) - _CAUSES_SHOWN:,} more of these."


def _paragraph(console: Console, text: str, bullet: str = "") -> None:
    """Print a wrapped paragraph. A path or an option is never broken, so that it can be copied."""
    wrapper = TextWrapper(min(console.width, 100), bullet, " " * len(bullet))
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    console.print(wrapper.fill(printable(text)), soft_wrap=True)


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"


def _interval(interval: tuple[float, float] | None, summary: Report) -> str:
    """Format an interval. A single task gives none, since the tasks are what is resampled."""
    return "[{:.2f}, {:.2f}]".format(*interval) if interval and summary["tasks"] > 1 else ""
