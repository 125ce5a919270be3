"""The schema of config/claims.yaml: the rows of Table 2, fixed before any result is seen."""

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
    """A row that tests the difference between two arms' held-out scores, paired by seed."""

    claim: Count
    """Which of the paper's eight predictions the row tests."""
    experiment: Name
    """The experiment that has both arms. Under `tables`, a list repeats the row for each of them,
    as `ID/EXPERIMENT`."""
    arm: Name
    """The arm from whose score the other's is subtracted. `base` is the untrained policy."""
    against: Name
    """The arm whose score is subtracted, or `base`."""
    metric: Metric
    """The score that is compared: official `success`, or the partial-credit score `support`."""
    predicts: Literal["positive", "negative", "no_difference"]
    """The predicted sign, `positive` or `negative`; or `no_difference`, which needs a margin."""
    after_seeds: Index = 0
    """How many of the seeds to pass over, from the first."""
    first_seeds: Count | None = None
    """How many seeds to take after those. With null, all the rest."""
    seeds: Annotated[list[Index], Field(min_length=1)] | None = None
    """The seeds that the row is about. With null, the experiment's."""
    paper: PaperValue = PaperValue()
    """The difference that the paper reports."""
    scales: Scales = None
    """The scales that have the row. With null, all of them."""
    weakened_from: Name | None = None
    """Where the row predicts that an effect vanishes in a weaker setting: the stronger experiment,
    which must show the effect."""
    by_construction: str | None = None
    """Why generated requests make the row true whatever the policy. On them it gets no verdict."""

    def seeds_among(self, available: Sequence[int]) -> list[int] | None:
        """Return the seeds that the row is about, or None if some of them are not available."""
        seeds = list(self.seeds or available)[self.after_seeds :][: self.first_seeds]
        return seeds if {*seeds} <= {*available} and len(seeds) >= (self.first_seeds or 1) else None


class QuantityRow(Section):
    """A row that compares a measure of verifier density with the paper's range for it."""

    claim: Count
    """Which of the paper's eight predictions the row tests."""
    experiment: Name
    """The experiment that the row belongs to."""
    quantity: Literal["k_median", "k1_share", "calls", "vd"]
    """What is measured: the median k (`k_median`), the share of episodes with k = 1 (`k1_share`),
    the median C (`calls`), or V_d (`vd`)."""
    source: Literal["benchmark", "public_logs", "rollouts"] | None = None
    """The episodes that are measured: the experiment's `rollouts`, the `public_logs`, or the
    `benchmark`'s gold trajectories. With null, a replication takes its rollouts, and a stand-in
    takes the public logs if there are any, or else the gold trajectories."""
    benchmark: BenchmarkName | None = None
    """The benchmark whose logs or gold trajectories are measured. With null, the experiment's."""
    paper: PaperRange
    """The value and the range that the paper reports."""
    scales: Scales = None
    """The scales that have the row. With null, all of them."""

    def uses_rollouts(self, evidence: str | None) -> bool:
        """Whether the row measures the episodes of its experiment, which has this `evidence`."""
        return self.source == "rollouts" or (not self.source and evidence == "replication")


Row = ContrastRow | QuantityRow


def _typed_or_pilot(given: Any) -> Any:
    if given != "pilot" and not isinstance(given, Mapping):
        raise ValueError("expected `pilot`, or margins by experiment")
    return None if given == "pilot" else given


# By experiment and metric. None is written `pilot`.
Margins = Annotated[dict[Name, dict[Metric, Positive]] | None, BeforeValidator(_typed_or_pilot)]


class Claims(Section):
    """What the study compares, and what the paper predicts of each comparison."""

    paper_settings: dict[Name, str]
    """For each experiment, the benchmark and the model that the paper used."""
    margins: dict[Name, Margins]
    """The largest gap that counts as no difference, as `SCALE: {EXPERIMENT: {METRIC: GAP}}`. An
    experiment without one takes that of the one it extends. `SCALE: pilot` has `turncredit freeze`
    take them from the pilot run."""
    rows: dict[Name, Row]
    """The paper's claims by id, which make `results/table2.csv`."""
    further_rows: dict[Name, Row]
    """Our own further claims by id, which `results/table2_details.csv` adds."""
    tables: dict[Name, dict[str, ContrastRow]] = Field({})
    """Further tables of contrasts, each with its rows by id. Each becomes `results/NAME.csv`."""
    not_run: dict[Name, dict[Name, str]] = Field({})
    """Why a scale leaves an experiment out, as `SCALE: {EXPERIMENT: REASON}`."""
    crossovers: dict[Name, PaperValue] = Field({})
    """For each condition of the synthetic exposure sweep, the V_d at which the paper finds that
    targeted credit overtakes uniform credit."""

    @property
    def all_rows(self) -> dict[str, Row]:
        """The rows of Table 2 and of every further table, by id."""
        listed = {row_id: row for rows in self.tables.values() for row_id, row in rows.items()}
        return self.rows | self.further_rows | listed


def read_claims(
    file: Layer,
    scale: str,
    scales: Collection[str],
    experiments: Mapping[str, object],
    arms: Collection[str],
) -> Claims:
    """Check claims.yaml against the names that the study has, and return the claims of one scale.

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
    """Read the rows of one table, by id, leaving out those that this scale does not have."""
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
    """Read one row, which is about a quantity if it has that key, and otherwise a contrast."""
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
