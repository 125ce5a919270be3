"""The paper's eight predictions, each with what we observed and one verdict."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from turncredit.results import columns
from turncredit.results.csv_file import Cells, distinct, where
from turncredit.results.render import with_interval
from turncredit.results.sentences import benchmark_name
from turncredit.settings.description import Described
from turncredit.statistics.inference import Verdict

TITLE = "Table 2 of “Coverage, Not Targeting”: do its eight predictions hold?"

# By the rows' `claim`: the prediction, and the regime in which the paper expects it to hold.
_PAPER = {
    "1": ("A graded reward (uniform) beats pass/fail (binary)", "Capable model; C far above k"),
    "2": ("Crediting only progress (per-turn) loses to uniform", "Capable model; C far above k"),
    "3": ("Random turns (shuffled) do as well as targeted ones", "Capable model"),
    "4": ("Retail's verifier sees k = 1 of C = 5 to 8 steps", "Terminal verifier"),
    "5": ("The gap vanishes with a weak model or a thin signal", "Weak model, or thin signal"),
    "6": ("Narrow credit also loses on BFCL, where k/C is 0.4", "Second benchmark"),
    "7": ("It also loses in a second family of models", "Another family; capable model"),
    "8": ("The more turns get credit, the smaller the loss", "Equal total credit"),
}
_ARMS = {
    **{"per_turn": "per-turn", "visible": "writes only", "visible_shuffled": "shuffled"},
    **{"spike": "one turn", "all_calls": "all calls", "all_turns": "all turns"},
}
_PLACES = {
    **{"retail_smaller": "smaller model", "retail_floor": "weak model"},
    **{"thin_signal": "thin signal", "cross_family": "BFCL", "breadth": "BFCL"},
}
_QUANTITIES = {
    "share of episodes with k = 1": "share with k = 1",
    "median C (executed calls)": "median C",
    "V_d": "V_d = k/C",
}
_METRICS = {"support": "partial credit", "success": "success"}
_SOURCES = {"public_logs": "real logs", "references": "gold calls", "rollouts": "own episodes"}
_SOURCE_NOTES = {
    "public_logs": "“Real logs” are public runs of real models.",
    "references": "“Gold calls” are the benchmarks' own solutions.",
}


@dataclass(frozen=True)
class Part:
    """One test of one of the paper's predictions, formatted for a table.

    It has a label, the number that the paper reports, the number that we measured, and the verdict.
    """

    label: str
    paper: str
    ours: str
    verdict: str


@dataclass(frozen=True)
class Prediction:
    """One of the paper's predictions, with the tests of it and their joint verdict."""

    text: str  # with its number
    regime: str
    parts: list[Part]
    verdict: str


def predictions_in(details: Iterable[Cells]) -> Iterator[Prediction]:
    """Group the paper's rows of table2_details.csv by the prediction that they test."""
    rows = where(details, section="rows")
    for claim in sorted(distinct(rows, "claim"), key=int):
        tests = where(rows, claim=claim)
        text, regime = _PAPER.get(claim, ("A prediction of this study's own", ""))
        verdict = joint_verdict({row["verdict"] for row in tests})
        yield Prediction(f"{claim}. {text}", regime, list(map(_part, tests)), verdict)


def joint_verdict(verdicts: Collection[str]) -> str:
    """Combine the verdicts of the several tests of one prediction into one.

    It is `supported` or `contradicted` only if every test is, and `mixed` with tests of both kinds.
    Tests of one kind beside undecided ones give `partly supported` or `partly contradicted`.
    """
    decided = [kind for kind in (Verdict.SUPPORTED, Verdict.CONTRADICTED) if kind in verdicts]
    if len(decided) == 2:
        return "mixed"
    if decided:
        return str(decided[0]) if len({*verdicts}) == 1 else f"partly {decided[0]}"
    return str(Verdict.NOT_RUN if {*verdicts} == {Verdict.NOT_RUN} else Verdict.INCONCLUSIVE)


def notes_on(details: Iterable[Cells], experiments: Sequence[tuple[str, Described]]) -> list[str]:
    """Return the footnotes of Table 2, which sets the paper's predictions beside our results.

    They say which policies were trained, what the scores and data are, and that a star marks a test
    that was not pre-registered.
    """
    rows = [row for row in where(details, section="rows") if row["verdict"] != "not run"]
    trained = [row for row in rows if row["metric"]]
    described, notes = dict(experiments), []
    if trained:
        used = [described[row["experiment"]] for row in trained]
        stands_in = any(row["evidence"] != "replication" for row in trained)
        caveat = " They are no evidence about large models." if stands_in else ""
        notes.append(f"Differences follow one GRPO update of {_policies(used)}.{caveat}")
        scores = dict.fromkeys(
            f"{_METRICS[row['metric']]} on {benchmark_name(experiment.benchmark)}"
            for row, experiment in zip(trained, used, strict=True)
        )
        notes.append(f"Scores, 0 to 1, are {' and '.join(scores)}.")
    if any(row["verdict"] == "contradicted" for row in trained):
        notes.append("“Contradicted” includes a gap too small to count.")
    kinds = {row["source"].partition("/")[0] for row in rows}
    notes += (note for kind, note in _SOURCE_NOTES.items() if kind in kinds)
    if any(row["registration"] == "exploratory" for row in rows):
        notes.append("* Exploratory: not registered in advance.")
    return notes


def _policies(experiments: Sequence[Described]) -> str:
    def span(values: Iterable[int]) -> str:
        ordered = sorted(values)
        return " to ".join(map(str, dict.fromkeys([ordered[0], ordered[-1]])))

    named = [e.policy for e in experiments if not e.settings.get("miniature")]
    if tiny := [e for e in experiments if e.settings.get("miniature")]:
        built = [experiment.settings["miniature"] for experiment in tiny]
        models = span(len({*experiment.warm_starts.values()}) or 1 for experiment in tiny)
        layers, width = (span(model[key] for model in built) for key in ("layers", "width"))
        planted = "planted" if any(model["error_rate"] for model in built) else "no planted"
        size = f"{layers} layers of width {width}; {models} for each row"
        named.insert(0, f"tiny models ({size}) taught with {planted} mistakes")
    return " and ".join(dict.fromkeys(named))


def _part(row: Cells) -> Part:
    if row["metric"]:
        place = _PLACES.get(row["experiment"], benchmark_name(row["experiment"]))
        measure = " − ".join(_ARMS.get(arm, arm) for arm in row["quantity"].split(" - "))
    else:
        place = _SOURCES.get(row["source"].partition("/")[0], benchmark_name(row["experiment"]))
        measure = _QUANTITIES.get(row["quantity"], row["quantity"])
    is_null = row["predicts"] == "no_difference" and not row["paper"]
    return Part(
        f"{place}: {measure}",
        "no gap" if is_null else columns.papers(row),
        with_interval(row, "+.3f" if row["metric"] else ".3g"),
        columns.verdict(row),
    )
