"""Print an audit's answer. For one row it fits a screen of 24 lines and 100 columns."""

import json
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from turncredit.audit.findings import Findings
from turncredit.results.csv_file import Cells
from turncredit.settings.evaluations import BASE
from turncredit.store.inventory import short_name, without_key
from turncredit.wording import counted, listed, printable

_WIDTH, _LABEL_WIDTH, _LINES_A_FIELD = 100, 10, 3
_ROWS_SHOWN, _FAILURES_SHOWN = 50, 10
_SOURCES = {"episodes": "the episode records", "scores": "stored per-task scores and measures"}


def print_summary(findings: Findings) -> None:
    """Print an audit's findings: what the results say, their commit, and the checks' outcome."""
    if rows := findings["rows"]:
        print(printable(f"{findings['table']}, scale {findings['scale']}"))
        fields = _row_fields(rows[0]) if "statistic" in rows[0] else _table_fields(rows)
        for label, text in (*fields, *_commit_fields(findings), *_check_fields(findings)):
            lines = textwrap.wrap(printable(text), _WIDTH - _LABEL_WIDTH, max_lines=_LINES_A_FIELD)
            for number, line in enumerate(lines):
                print(f"{'' if number else label:{_LABEL_WIDTH}}{line}")
    print(printable("\n".join(_outcome_lines(findings))))
    if source := rows and _readable_episodes(findings):
        command = shlex.join(["turncredit", "episode", findings["table"], source])
        print(printable(f"Read its episodes:\n  {command}"))


def _row_fields(row: dict[str, Any]) -> Iterator[tuple[str, str]]:
    cells, statistic = defaultdict(str, row["cells"]), row["statistic"]
    quantity = cells["quantity"] and _joined(cells["quantity"], cells["metric"], separator=" in ")
    claim = _joined(quantity, cells["predicts"], separator="; the prediction is ")
    yield "Claim", _joined(row["id"], cells["prediction"] or claim, separator=": ")
    yield "Policy", _joined(cells["policy"], cells["evidence"], separator="; evidence: ")
    paper = cells["paper"] and f"the paper has {cells['paper']}"
    yield "Estimate", _joined(_estimate(cells), paper)
    if statistic != cells["quantity"]:
        yield "", statistic
    by_model = json.loads(cells["per_warm_start"] or "{}")
    values = by_model.values() or json.loads(cells["per_seed"] or "[]")
    yield "By model" if by_model else "By seed", " ".join(f"{value:+z.3f}" for value in values)
    yield "Verdict", _joined(cells["verdict"], cells["reason"], separator=". ")
    if not (values and cells["reason"]) and cells["note"] not in statistic:
        yield "Note", cells["note"]
    plan = cells["plan"] and f"plan {cells['plan']}"
    yield "Status", _joined(cells["registration"], plan, cells["plan_note"])


def _table_fields(rows: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    measured = [row for row in rows if row["cells"].get("verdict") != "not run"]
    yield "Rows", f"{counted(len(measured), 'measured row')}; --row ID says what is behind one"
    shown = measured if len(measured) <= _ROWS_SHOWN else measured[:5]
    for row in shown:
        result = _joined(_estimate(row["cells"]), row["cells"].get("verdict", ""), separator=" ")
        yield "", _joined(row["id"], result, separator=": ")
    if len(shown) < len(measured):
        yield "", f"and {len(measured) - len(shown):,} more"


def _estimate(cells: Cells) -> str:
    """Format the main number of a results table's row, whichever its column, with its interval."""
    column = next((c for c in ("estimate", "score", "cosine", "vd", "kl") if cells.get(c)), None)
    if column is None:
        return ""
    label = "" if column == "estimate" else f"{column} "
    low, high = cells.get("ci_low"), cells.get("ci_high")
    interval = f" [{float(low):.4g}, {float(high):.4g}]" if low and high else ""
    return f"{label}{float(cells[column]):.4g}{interval}"


def _joined(*parts: str, separator: str = "; ") -> str:
    return separator.join(filter(None, parts))


def _commit_fields(findings: Findings) -> Iterator[tuple[str, str]]:
    def name(git: dict[str, Any]) -> str:
        is_dirty = git["diff"] or git["diff_truncated"]
        commit = git["commit"][:12] if git["commit"] else "none (outside a git repository)"
        return f"{commit} with uncommitted changes" if is_dirty else commit

    commit = name(findings["git"])
    others = sorted({name(origin["git"]) for origin in findings["origins"]} - {commit})
    yield "Commit", _joined(commit, listed(others, 4), separator="; with inputs made at ")
    if findings["status"] and findings["status"]["state"] == "touched":
        causes = listed(findings["status"]["causes"], 3, "; ")
        yield "Touched", f"Kept with --touch. Other code or settings than today's made it: {causes}"


def _check_fields(findings: Findings) -> Iterator[tuple[str, str]]:
    checks, rows = findings["checks"], findings["rows"]
    matching = f"{checks['verified'] + checks['archived']:,} of {checks['artifacts']:,}"
    archived = f"; {checks['archived']:,} of them are only the archive's extracts"
    yield "Hashes", f"{matching} artifacts match{archived if checks['archived'] else ''}"
    if checks["recomputed_from"]:
        equal = f"{sum(row['recomputes'] for row in rows)} of {counted(len(rows), 'row')} equal"
        yield "Numbers", f"{equal}, when recomputed from {_SOURCES[checks['recomputed_from']]}"
        if checks["numbers_only"]:
            yield "", "other code made the table, so numbers were compared, and not its verdicts"
    else:
        yield "Numbers", "not recomputed, since a file is missing or damaged"
    if replayed := checks["replayed"]:
        episodes = f"{counted(replayed['episodes'], 'episode')} ({replayed['distinct']:,} distinct)"
        yield "Replay", f"{episodes} graded again by the official verifier"
    if findings["current"]:
        yield "Current", "the present code and settings give this table"


def _outcome_lines(findings: Findings) -> Iterator[str]:
    problems_by_remedy = defaultdict(list)
    for failure in findings["failures"][:_FAILURES_SHOWN]:
        problems_by_remedy[failure["remedy"]].append(failure["problem"])
    for remedy, problems in problems_by_remedy.items():
        yield from (f"FAILED {problem}" for problem in problems)
        yield f"       {remedy}"
    failed = len(findings["failures"])
    rest = " --json lists them all." if failed > _FAILURES_SHOWN else ""
    yield f"The audit failed {counted(failed, 'check')}.{rest}" if failed else "The audit passed."


def _readable_episodes(findings: Findings) -> str | None:
    """Pick a batch of stored episodes that an audit can suggest reading, or None if none is kept.

    Returns a name for `turncredit episode`, such as `rollouts/base/seed1`. Training batches are
    preferred.
    """
    experiments = list(findings["settings"]["experiments"].values())
    sources = [
        path if len(experiments) > 1 else without_key(short_name(path))
        for path, artifact in findings["artifacts"].items()
        if artifact["episodes_kept"]
    ]
    if findings["base_episodes_kept"]:
        sources += [f"evaluate/{BASE}/seed{experiment['seeds'][0]}" for experiment in experiments]
    return min(sources, key=lambda name: "rollouts/" not in name, default=None)
