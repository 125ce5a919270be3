"""Tabulate how much the verifier sees in benchmarks' solutions, our rollouts, and logs.

k counts the turns that the verifier's score responds to, C the tool calls, and V_d is k / C.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from turncredit.density.error_classes import ErrorClass
from turncredit.density.measures import Measures
from turncredit.density.storage import MEASURES_FILE
from turncredit.density.summary import CHAINS, QUANTITIES, Density, Estimate, summarise_density
from turncredit.formats import read_json
from turncredit.results.csv_file import Cells
from turncredit.results.estimate_row import EstimateRow, table_text
from turncredit.results.experiment import Results, Run, TargetSettings
from turncredit.results.log_pool import Pool, read_pool
from turncredit.results.published import CENSUS_MEASURED, CENSUS_QUOTED, RETAIL_CHAINS
from turncredit.results.target import Provenance
from turncredit.results.vd import (
    EARLIER_VD_FORMATS,
    VD_FILE,
    VD_FORMAT,
    Report,
    log_density,
    log_error_shares,
    title_of,
)
from turncredit.seeding import generator_for
from turncredit.settings.study import LogSettings, StatisticsSettings
from turncredit.wording import counted, listed

REFERENCE_POLICY = "reference trajectories"
PUBLIC = "public_logs/"
_DRAWS_FOR_ONE_LOG = 2000  # as in `turncredit vd`
_INTERVAL = ("ci_low", "ci_high")
_COUNTS = ("episodes", "with_progress", "successful")
_ORIGIN = (*_COUNTS, "scale", "experiment", "policy", "benchmark", "source", "evidence")
_CENSUS = ("verifier", "checked", "paper")
_PAPER_CHAIN = ("paper_c", "paper_c_q1", "paper_c_q3", "paper_vd")


@dataclass(frozen=True)
class Source:
    """A set of episodes, with the share of their steps that the verifier sees (V_d = k / C).

    k counts the turns that its score responds to, and C the tool calls. `name` is
    references/BENCHMARK (the benchmark's own solutions), rollouts/EXPERIMENT, logs/NAME/DOMAIN, or
    public_logs/BENCHMARK with or without /LOG.
    """

    name: str
    benchmark: str
    experiment: str | None
    policy: str
    setting: str
    evidence: str
    density: Density
    caveat: str = ""
    first_errors: Mapping[ErrorClass, Estimate | None] = field(default_factory=dict)
    logs: Sequence["Source"] = ()  # of a benchmark's public logs: each alone, pooled or not
    remarks: Mapping[str, str] = field(default_factory=dict)  # to print beside a quantity's verdict

    @property
    def kind(self) -> str:
        """Where the episodes are from: `references`, `rollouts`, `logs` or `public_logs`."""
        return self.name.partition("/")[0]

    def row(self, row_id: str, quantity: str, scale: str) -> EstimateRow:
        """Make a results row of one measure of these episodes, such as their median `calls`."""
        return self.row_of(self.density.estimates[quantity], row_id, QUANTITIES[quantity], scale)

    def row_of(self, found: Estimate | None, row_id: str, quantity: str, scale: str) -> EstimateRow:
        """Make a table row of `found`, a statistic of this set of episodes with its interval.

        Further cells give the episodes' number, benchmark and policy. With None, the estimate is
        empty.
        """
        row = EstimateRow(id=row_id, quantity=quantity, note=self.note)
        if found:
            row.estimate, row.interval = found.value, found.interval
        row.details = {name: getattr(self.density, name) for name in _COUNTS}
        row.details |= {"scale": scale, "experiment": self.experiment, "policy": self.policy}
        row.details |= {"benchmark": self.benchmark, "source": self.name}
        row.details |= {"setting": self.setting, "evidence": self.evidence}
        return row

    @property
    def note(self) -> str:
        """A table note on how many episodes lie behind each of two statistics, with any caveat.

        They are k, the turns at which the verifier's score rises, and C, the tool calls.
        """
        density = self.density
        counts = (
            f"k from {density.with_progress} episodes with progress; C from "
            f"{density.successful or 'all'} of {density.episodes}"
            + ("" if density.successful else ", since none succeeded")
        )
        if density.paired:
            counts = f"k and C both from {density.with_progress} episodes with progress"
        return ". ".join(filter(None, [counts, self.caveat]))


def reference_source(benchmark: str, experiment: str | None, density: Density) -> Source:
    """Attach the labels that result tables need to the statistics of a benchmark's own solutions.

    `density` estimates, for those solutions, the share of steps that the verifier's score responds
    to.
    """
    return Source(
        f"references/{benchmark}",
        benchmark,
        experiment,
        REFERENCE_POLICY,
        f"{benchmark}, the benchmark's own tasks, {REFERENCE_POLICY}",
        "benchmark data",
        density,
        "References give each write a turn of its own, which raises k, and often omit reads, "
        "which lowers C",
    )


def rollout_source(results: Results, density: Density) -> Source:
    """Label the measurements of an experiment's training episodes, for the tables to report."""
    return Source(
        f"rollouts/{results.name}",
        results.benchmark,
        results.name,
        results.policy,
        results.setting,
        "by construction" if results.generated else results.evidence,
        density,
        "The request generator sets this, so it earns no verdict" if results.generated else "",
    )


def density_sources(
    run: Run[TargetSettings],
    statistics: StatisticsSettings,
    references: Sequence[str] | None,
    logs: Sequence[tuple[str, LogSettings]],
) -> dict[str, Source]:
    """Estimate the share of steps that the verifier's score responds to, in each set of episodes.

    The sets are benchmarks' own solutions, published logs, the experiments' training rollouts and
    the user's `logs`. The result maps a name such as `rollouts/retail` to that set's estimates.
    `references` names the benchmarks whose solutions are used. None, which the first release
    stored, stands for the benchmarks of the run's experiments.
    """
    draws, seed, experiments = statistics.bootstrap_draws, statistics.seed, run.experiments

    def is_wanted(name: str) -> bool:
        return _is_the_rows(run, name) and f"density/{name}" in run.inputs

    def density(name: str) -> Density:
        measures = run.measures_in(run.inputs[f"density/{name}"])
        return summarise_density(measures, draws, generator_for("density", seed))

    first_users = {results.benchmark: name for name, results in reversed([*experiments.items()])}
    sources = [
        reference_source(name, first_users.get(name), density(f"references/{name}"))
        for name in (first_users if references is None else references)
        if is_wanted(f"references/{name}")
    ]
    sources += (_pooled_source(name, pool, draws, seed) for name, pool in _pools(run))
    sources += (
        rollout_source(results, density(f"rollouts/{name}"))
        for name, results in experiments.items()
        if is_wanted(f"rollouts/{name}")
    )
    for name, given in (log for log in logs if is_wanted(f"logs/{log[0]}")):
        by_domain, folder = defaultdict(list), run.inputs[f"density/logs/{name}"]
        for episode in run.measures_in(folder):
            by_domain[str(episode.domain)].append(episode)
        report = read_json(folder / VD_FILE, VD_FORMAT, EARLIER_VD_FORMATS)
        for domain, episodes in by_domain.items():
            guarded = "chain_from" in report["pooled"][domain]  # earlier releases' were not
            pooled = log_density(episodes, draws, seed, guarded)
            sources.append(_log_source(name, given, domain, report, pooled))
    return {source.name: source for source in sources}


def _pools(run: Run[TargetSettings]) -> Iterator[tuple[str, Pool]]:
    # Sorted, since a record need not keep the order of its inputs.
    for key in sorted(run.inputs):
        if (name := key.removeprefix("density/")).startswith(PUBLIC) and _is_the_rows(run, name):
            yield name, read_pool(run.inputs[key] / MEASURES_FILE)


def _is_the_rows(run: Run[TargetSettings], name: str) -> bool:
    return f"{(run.row or {}).get('source', name)}/".startswith(f"{name}/")


def _pooled_source(name: str, pool: Pool, draws: int, seed: int) -> Source:
    """Estimate the share of steps that the verifier scores, in a benchmark's published logs.

    The estimate pools the logs of the models that the paper used, or all the logs if there are none
    of those. The result also holds an estimate for each log alone.
    """
    fewer = min(draws, _DRAWS_FOR_ONE_LOG)
    alone = {
        entry.name: _public_source(
            f"{name}/{entry.name}", pool._replace(logs=[(entry, episodes)]), fewer, seed
        )
        for entry, episodes in pool.logs
    }
    chosen = pool._replace(logs=[log for log in pool.logs if log[0].log.paper_model] or pool.logs)
    parts = [alone[entry.name] for entry, _ in chosen.logs]
    remarks = {quantity: _by_model(parts, quantity) for quantity in QUANTITIES}
    remarks["k1_share"] = _by_gold_writes(chosen.measures) or remarks["k1_share"]
    pooled = _public_source(name, chosen, draws, seed)
    return replace(pooled, logs=list(alone.values()), remarks=remarks)


def _by_model(logs: Sequence[Source], quantity: str) -> str:
    """Write a table note that gives a statistic, such as the median tool calls, for each model.

    `logs` has the statistics of each model's logged episodes, and `quantity` names the one to give.
    The note is "" if the values are all the same.
    """
    values = [(log.policy, e.value) for log in logs if (e := log.density.estimates[quantity])]
    if len({value for _, value in values}) < 2:
        return ""
    return f"By model: {', '.join(f'{value:.3g} for {policy}' for policy, value in values)}."


def _by_gold_writes(measures: Sequence[Measures]) -> str:
    """Write a table note on how often a single turn accounts for all of an episode's gain in score.

    It counts this apart for the tasks whose solution has one state-changing tool call, and for the
    others. The note is "" unless both kinds of task occur.
    """
    known = [m for m in measures if m.k is not None and m.gold_writes is not None]
    one = [m.k == 1 for m in known if m.gold_writes == 1]
    others = [m.k == 1 for m in known if m.gold_writes != 1]
    if not (one and others):
        return ""
    return (
        f"The share follows the tasks: k = 1 in {sum(one)} of {len(one)} episodes with progress "
        f"on tasks that need one write, and in {sum(others)} of {len(others)} on the others."
    )


def _public_source(name: str, pool: Pool, draws: int, seed: int) -> Source:
    benchmark, entries = name.split("/")[1], [entry for entry, _ in pool.logs]
    policy = ", ".join(dict.fromkeys(entry.log.policy for entry in entries))
    credit = ", ".join(dict.fromkeys(f"{e.log.credit} ({e.log.licence})" for e in entries))
    agreeing, verdicts = sum(e.agreeing for e in entries), sum(e.verdicts for e in entries)
    return Source(
        name,
        benchmark,
        None,
        policy,
        f"{benchmark}, the benchmark's own tasks, {counted(len(entries), 'public log')}",
        "benchmark data",
        log_density(pool.measures, draws, seed),
        f"{pool.route.capitalize()}; {sum(e.skipped for e in entries)} episodes skipped; "
        f"{agreeing} of {verdicts} logged verdicts agree; logs by {credit}",
        log_error_shares(pool.measures, min(draws, _DRAWS_FOR_ONE_LOG)),
    )


def density_provenance(cells: Cells) -> Provenance:
    """Trace a table row on verifier density to its statistic and input folder, for an audit.

    Verifier density is the share of an episode's steps that the verifier's score responds to.
    """
    statistic = f"{cells['quantity']}, with an interval from resampling tasks"
    kind, name, *_ = source_in(cells).split("/")  # a log's domain follows
    return Provenance(
        statistic, name if kind == "rollouts" else None, density=f"density/{kind}/{name}"
    )


def source_in(cells: Cells) -> str:
    """Name the episodes that a stored row of a results table measures, as `rollouts/retail`.

    The first release's tables have no column for this, so it is worked out from their other cells.
    """
    if "source" in cells:
        return cells["source"]
    if cells["policy"] == REFERENCE_POLICY:
        return f"references/{cells['benchmark']}"
    return f"rollouts/{cells['experiment']}"


def _log_source(
    name: str, given: LogSettings, domain: str, report: Report, density: Density
) -> Source:
    pool = report["pooled"][domain]
    named = (file["policy"] for file in report["files"] if file["domain"] == domain)
    policy = given.policy or listed([*dict.fromkeys(p or "not logged" for p in named)], 4)
    facts = [counted(pool["files"], "file"), f"{pool['skipped']} skipped"]
    if pool["verdicts"]["logged"]:
        facts.append("{agree} of {logged} logged verdicts agree".format_map(pool["verdicts"]))
    if given.credit:
        facts.append(f"from {given.credit}")
    family, _, rest = domain.partition("_")
    generated = domain.startswith("rollouts_generated")
    return Source(
        f"logs/{name}/{domain}",
        {"tau": rest, "tau2": rest, "rollouts": rest, "bfcl": "bfcl"}.get(family, domain),
        None,
        policy,
        f"{title_of(domain)}, the logs {name}, {policy}",
        "by construction" if generated else "benchmark data",
        density,
        "; ".join(facts),
    )


def census_table(sources: Iterable[Source], scale: str) -> str:
    """Return the CSV text of Table 3: the share of steps that each benchmark's verifier sees.

    Our measurements come first, and then the benchmarks that we only quote from the paper.
    """
    rows = []
    for source in (source for source in sources if source.evidence != "by construction"):
        rows.append(source.row(source.name, "vd", scale))
        rows[-1].details |= zip(_CENSUS, CENSUS_MEASURED.get(source.benchmark, ()), strict=False)
    for benchmark, quoted in CENSUS_QUOTED.items():
        rows.append(EstimateRow(id=f"quoted/{benchmark.lower()}"))
        rows[-1].details = {"benchmark": benchmark, "evidence": "quoted"}
        rows[-1].details |= zip(_CENSUS, quoted, strict=True)
    return table_text(rows, ("id", "quantity", *_CENSUS, "estimate", *_INTERVAL, *_ORIGIN))


def density_table(sources: Collection[Source], scale: str) -> str:
    """Return density.csv's text: each measure of what the verifier sees, by set of episodes."""
    rows: list[EstimateRow] = []
    for source in (*sources, *(log for pooled in sources for log in pooled.logs)):
        rows += (source.row(name, name, scale) for name in QUANTITIES)
        for kind, share in source.first_errors.items():
            quantity = f"share of failures whose first error is of the class {kind}"
            rows.append(source.row_of(share, f"first_error_{kind}", quantity, scale))
    return table_text(rows, ("id", "quantity", "estimate", *_INTERVAL, *_ORIGIN))


def chain_table(sources: Iterable[Source], scale: str) -> str:
    """Return our version of the paper's Table 6 as CSV text: verifier density, by set of episodes.

    That density is the number of turns at which the verifier's score rises, over the number of
    steps. Steps are counted in three ways: all tool calls, distinct tools, and the state-changing
    calls with those whose results they use. On τ²-bench retail the paper's values stand beside
    ours.
    """
    rows = []
    for source, (chain, vd) in product(sources, CHAINS.items()):
        row = source.row(f"{source.name}/{chain}", vd, scale)
        row.quantity, row.details["vd"] = QUANTITIES[chain], row.estimate
        for column, quantity in (("k_median", "k_median"), ("c_median", chain)):
            row.details[column] = source.row(row.id, quantity, scale).estimate
        row.details |= zip(("c_q1", "c_q3"), source.density.quartiles.get(chain, ()), strict=False)
        if source.benchmark == "retail" and source.experiment in (None, "retail"):
            row.details |= zip(_PAPER_CHAIN, RETAIL_CHAINS[chain], strict=True)
        rows.append(row)
    measured = ("id", "quantity", "k_median", "c_median", "c_q1", "c_q3", "vd", *_INTERVAL)
    return table_text(rows, (*measured, *_PAPER_CHAIN, *_ORIGIN, "setting", "note"))
