"""Put predictions, and the reasons for some verdicts, into plain sentences for the tables."""

from turncredit.results.estimate_row import EstimateRow
from turncredit.settings.claims import ContrastRow, PaperRange, QuantityRow
from turncredit.statistics.inference import Interval

SOURCE_POLICIES = {
    "public_logs": "real models, from public logs",
    "references": "none: the benchmark's gold calls",
}
_ARMS = {
    "base": "the model before its update",
    "binary": "a pass/fail reward on every turn",
    "uniform": "a partial-credit reward on every turn",
    "ternary": "a three-level reward on every turn",
    "per_turn": "credit on the turns that made progress",
    "shuffled": "credit moved to random turns",
    "all_turns": "credit split over all turns",
    "spike": "credit on a single turn",
    "visible": "credit on the turns that write",
    "visible_shuffled": "the writes' credit moved to random turns",
    "visible_2x": "credit on the turns that write, at twice the learning rate",
    "all_calls": "credit split over the turns with a tool call",
    "reward_to_go": "credit in proportion to the progress still to come",
}
_PLACES = {
    "retail": "On retail",
    "retail_smaller": "On retail with a less capable model",
    "retail_floor": "On retail with a model that rarely succeeds",
    "retail_floor_llama": "On retail with a second model that rarely succeeds",
    "thin_signal": "Where the reward carries little signal",
    "bfcl": "On BFCL",
    "cross_family": "On BFCL with a second family of models",
    "breadth": "On BFCL with equal total credit",
}
_COMPARISONS = {"positive": "beats", "negative": "loses to", "no_difference": "does as well as"}
_QUANTITIES = {
    "k_median": "the median number of turns whose effect the verifier sees (k)",
    "k1_share": "the share of episodes in which the verifier sees only one turn",
    "calls": "the median number of tool calls in a successful episode (C)",
    "vd": "the share of an episode's steps that the verifier sees (V_d = k / C)",
}


def contrast_prediction(row: ContrastRow) -> str:
    """Put a prediction about two arms into a sentence, as `On retail, ... loses to ...`."""
    arm, against = (
        f"{_ARMS[name]} ({name})" if name in _ARMS else f"the arm {name}"
        for name in (row.arm, row.against)
    )
    place = _PLACES.get(row.experiment, f"In the experiment {row.experiment}")
    return f"{place}, {arm} {_COMPARISONS[row.predicts]} {against}."


def quantity_prediction(claim: QuantityRow, benchmark: str | None) -> str:
    """Put a prediction about what the verifier sees into a sentence, with the paper's range."""
    subject, paper = f"On {benchmark_name(benchmark)}, the" if benchmark else "The", claim.paper
    claimed = _span((paper.low, paper.high)) if paper.low < paper.high else f"{paper.low:g}"
    return f"{subject}{_QUANTITIES[claim.quantity].removeprefix('the')} is {claimed}."


def quantity_reason(row: EstimateRow, paper: PaperRange) -> str:
    """Explain a verdict in a sentence: where our 95% interval lies against the paper's range."""
    if row.estimate is None:
        return "These episodes do not define it, since none of them made progress."
    if row.interval is None:
        return "These episodes are too few to give an interval."
    relation = {"supported": "within", "contradicted": "wholly outside"}
    place = relation.get(str(row.verdict), "partly inside and partly outside")
    ours, predicted = _span(row.interval), _span((paper.low, paper.high))
    return f"Our 95% interval ({ours}) is {place} the predicted range ({predicted})."


def benchmark_name(benchmark: str) -> str:
    """Spell a benchmark's name for a sentence, such as `BFCL` for `bfcl`."""
    return "BFCL" if benchmark == "bfcl" else benchmark


def sentence(clause: str) -> str:
    """Turn a clause into a sentence, with a capital letter and a full stop."""
    return f"{clause[:1].upper()}{clause[1:]}."


def _span(interval: Interval) -> str:
    return " to ".join(f"{end:.3g}" for end in interval)
