"""The schema of config/claims.yaml: the predictions to test, each a row of a results table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from turncredit.benchmarks.catalogue import BenchmarkName
from turncredit.section import Count, Index, Name, Positive, Section
from turncredit.settings.evaluations import BASE
from turncredit.settings.layers import Layer, blame, require_known, validate

Metric = Literal["support", "success"]
Scales = Annotated[list[Name] | None, Field(exclude=True)]


class PaperValue(Section):
    """A number that the paper reports, with its interval where it gives one."""

    value: float | None = None
    """The paper's estimate."""
    low: float | None = None
    """The lower end of the paper's interval."""
    high: float | None = None
    """The upper end of the paper's interval."""


class PaperRange(Section):
    """A quantity that the paper reports, with the range in which it claims that quantity lies."""

    value: float
    """The paper's estimate."""
    low: float
    """The lower end of the claimed range."""
    high: float
    """The upper end of the claimed range."""


class ContrastRow(Section):
    """A prediction about the difference between two arms' held-out scores, paired by seed."""

    claim: Count
    """Which of the paper's eight predictions the row tests."""
    experiment: Name
    """The experiment that has both arms. Under `tables`, a list repeats the row for each of them,
    as `ID/EXPERIMENT`."""
    arm: Name
    """The arm under test. The row gives `arm` − `against`. `base` is the untrained policy."""
    against: Name
    """The arm whose score is subtracted, or `base`."""
    metric: Metric
    """The score that is compared: official `success`, or the partial-credit score `support`."""
    predicts: Literal["positive", "negative", "no_difference"]
    """The predicted sign, `positive` or `negative`; or `no_difference`, which needs a tolerance
    under `margins`."""
    after_seeds: Index = 0
    """How many of the first seeds to leave out of this row."""
    first_seeds: Count | None = None
    """How many seeds to take after those that `after_seeds` leaves out. With null, all the rest."""
    seeds: Annotated[list[Index], Field(min_length=1)] | None = None
    """The seeds that the row is about. With null, the experiment's."""
    paper: PaperValue = PaperValue()
    """The difference that the paper reports."""
    scales: Scales = None
    """The scales (presets such as `laptop`) that test this row. With null, all of them."""
    weakened_from: Name | None = None
    """Where the row predicts that an effect vanishes in a weaker setting: the stronger experiment,
    which must show the effect."""
    by_construction: str | None = None
    """Why our generated tasks make the prediction true whatever the policy does. On such tasks the
    row then gets no verdict."""

    def seeds_among(self, available: Sequence[int]) -> list[int] | None:
        """Return the seeds on which to test this prediction, or None if `available` lacks some."""
        seeds = list(self.seeds or available)[self.after_seeds :][: self.first_seeds]
        return seeds if {*seeds} <= {*available} and len(seeds) >= (self.first_seeds or 1) else None


class QuantityRow(Section):
    """A prediction that a measure of what the verifier sees lies in the paper's range.

    k counts the turns that the verifier's score responds to, C the tool calls of a successful
    episode, and V_d is k / C.
    """

    claim: Count
    """Which of the paper's eight predictions the row tests."""
    experiment: Name
    """The experiment that the row belongs to."""
    quantity: Literal["k_median", "k1_share", "calls", "vd"]
    """What is measured: the median k (`k_median`), the share of episodes with k = 1 (`k1_share`),
    the median C (`calls`), or V_d (`vd`)."""
    source: Literal["benchmark", "public_logs", "rollouts"] | None = None
    """The episodes that are measured: the experiment's `rollouts`, the `public_logs`, or the
    `benchmark`'s own solutions. With null, an experiment on the paper's own models takes its
    rollouts. Any other takes the public logs if there are any, or else the solutions."""
    benchmark: BenchmarkName | None = None
    """The benchmark whose logs or gold trajectories are measured. With null, the experiment's."""
    paper: PaperRange
    """The value and the range that the paper reports."""
    scales: Scales = None
    """The scales (presets such as `laptop`) that test this row. With null, all of them."""

    def uses_rollouts(self, evidence: str | None) -> bool:
        """Whether this prediction about the verifier is tested on episodes that we sampled.

        The alternatives are published logs, and the benchmark's own solutions. `source` decides.
        Without it, our episodes are used if `evidence` is "replication", which means the paper's
        own models.
        """
        return self.source == "rollouts" or (not self.source and evidence == "replication")


Row = ContrastRow | QuantityRow


def _typed_or_pilot(given: Any) -> Any:
    if given != "pilot" and not isinstance(given, Mapping):
        raise ValueError("expected `pilot`, or margins by experiment")
    return None if given == "pilot" else given


# By experiment and metric. None is written `pilot`.
Margins = Annotated[dict[Name, dict[Metric, Positive]] | None, BeforeValidator(_typed_or_pilot)]


class Claims(Section):
    """The contents of claims.yaml: the predictions to test, with the paper's value for each."""

    paper_settings: dict[Name, str]
    """For each experiment, the benchmark and the model that the paper used."""
    margins: dict[Name, Margins]
    """The largest gap that counts as no difference, as `SCALE: {EXPERIMENT: {METRIC: GAP}}`. An
    experiment without one takes that of the one it extends. If a scale's value is `pilot`,
    `turncredit freeze` sets its margins from the pilot run."""
    rows: dict[Name, Row]
    """The paper's predictions by id. Each is a row of `results/table2.csv`."""
    further_rows: dict[Name, Row]
    """Our own further predictions by id, which `results/table2_details.csv` adds."""
    tables: dict[Name, dict[str, ContrastRow]] = Field({})
    """Further tables of differences between arms, each with its rows by id. Each becomes
    `results/NAME.csv`."""
    not_run: dict[Name, dict[Name, str]] = Field({})
    """Why a scale leaves an experiment out, as `SCALE: {EXPERIMENT: REASON}`."""
    crossovers: dict[Name, PaperValue] = Field({})
    """For each condition of the toy task's `exposure` sweep, the share of the steps that the
    verifier must see (V_d) for per-turn credit to overtake uniform credit, as the paper reports
    it."""

    @property
    def all_rows(self) -> dict[str, Row]:
        """Every prediction in claims.yaml by its id, whichever table it is for."""
        listed = {row_id: row for rows in self.tables.values() for row_id, row in rows.items()}
        return self.rows | self.further_rows | listed


def read_claims(
    file: Layer,
    scale: str,
    scales: Collection[str],
    experiments: Mapping[str, object],
    arms: Collection[str],
) -> Claims:
    """Check claims.yaml, and return the predictions of one scale (a preset such as `laptop`).

    `experiments` are those that `scale` declares, with None for one that it skips.
    """
    # Rows are checked one by one, since pydantic's message for a union would name neither kind.
    sections = [file.under("rows"), file.under("further_rows")]
    sections += [file.under("tables", name) for name in file.under("tables").values]
    parsed = [_rows(section, scale, scales) for section in sections]
    tables = dict(zip(file.under("tables").values, parsed[2:], strict=True))
    values = file.values | {"rows": parsed[0], "further_rows": parsed[1], "tables": tables}
    claims = validate(Claims, [replace(file, values=values)])

    known = dict.fromkeys([*claims.paper_settings, *experiments])
    for key, by_scale in (("margins", claims.margins), ("not_run", claims.not_run)):
        for name in by_scale:
            require_known([file], [key, name], "scale", name, scales)
        for name in by_scale.get(scale) or ():
            require_known([file], [key, scale, name], "experiment", name, known)
    homes: dict[str, Layer] = {}
    for section, rows in zip(sections, parsed, strict=True):
        for row_id, row in rows.items():
            if (home := homes.setdefault(row_id, section)) is not section:
                raise blame([section], [row_id], f"this id is also under `{home.prefix[-1]}`")
            entry = [section.under(row_id.partition("/")[0])]
            require_known(entry, ["experiment"], "experiment", row.experiment, known)
            if isinstance(row, ContrastRow) and row.weakened_from:
                require_known(entry, ["weakened_from"], "experiment", row.weakened_from, known)
            # The arms of an experiment that this scale lacks need not exist.
            if isinstance(row, ContrastRow) and experiments.get(row.experiment):
                require_known(entry, ["arm"], "arm", row.arm, [BASE, *arms])
                require_known(entry, ["against"], "arm", row.against, [BASE, *arms])
    return claims


def _rows(section: Layer, scale: str, scales: Collection[str]) -> dict[str, Row]:
    """Read the predictions in one section of claims.yaml, by id, but not those of other scales."""
    rows, in_table = {}, section.prefix[0] == "tables"
    for row_id in validate(dict[Name, Any], [section]):
        entry = section.under(row_id)
        if in_table and "quantity" in entry.values:
            raise blame([entry], ["quantity"], "only `rows` and `further_rows` take quantities")
        if in_table and isinstance(names := entry.values.get("experiment"), list):
            for name in names:
                repeated = replace(entry, values=entry.values | {"experiment": name})
                rows[f"{row_id}/{name}"] = _row(repeated, scales)
        else:
            rows[row_id] = _row(entry, scales)
    return {name: row for name, row in rows.items() if row.scales is None or scale in row.scales}


def _row(entry: Layer, scales: Collection[str]) -> Row:
    """Read one prediction of claims.yaml: about a `quantity` if it has one, or else two arms."""
    row: Row
    if "quantity" in entry.values:
        row = validate(QuantityRow, [entry])
    else:
        row = validate(ContrastRow, [entry])
        if row.arm == row.against:
            raise blame([entry], ["against"], "is the same as `arm`")
        if row.seeds and len(set(row.seeds)) < len(row.seeds):
            raise blame([entry], ["seeds"], "lists a seed twice")
    if row.paper.low is not None and row.paper.high is not None and row.paper.low > row.paper.high:
        raise blame([entry], ["paper", "low"], "is above `high`")
    for name in row.scales or ():
        require_known([entry], ["scales"], "scale", name, scales)
    return row
