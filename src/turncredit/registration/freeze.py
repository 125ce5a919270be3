"""Pre-register the predictions in config/. One whose data exist already stays exploratory."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from turncredit.errors import InputError
from turncredit.registration.claim_data import FirstPlans, ever_made, scheme_of, seedless_data
from turncredit.registration.file import (
    AnalysisPlan,
    Freeze,
    Registration,
    read_registration,
    seal,
    write_registration,
)
from turncredit.registration.margins import (
    PilotMargins,
    how_to_pilot,
    null_settings,
    settings_digest,
)
from turncredit.registration.standing import (
    NEW,
    UNCOMMITTED,
    changes_by_claim,
    present_plan,
    uncommitted,
)
from turncredit.results.csv_file import read_table
from turncredit.settings.claims import Metric
from turncredit.settings.study import Study, load_study
from turncredit.store.inventory import DATA, readable_records
from turncredit.store.making import verified_record
from turncredit.wording import listed


def freeze(study: Study, find_pilot: Callable[[], Path]) -> tuple[Registration, list[str]]:
    """Pre-register the predictions and settings in config/, in config/registered/<scale>.json.

    Returns the registration, and the ids of its new or changed predictions. `find_pilot` gives the
    output folder of the pilot (the tuning run), whether or not that exists yet.
    """
    scale = study.run.scale
    earlier = read_registration(scale) or Registration(
        scale, {"claims": {}, "experiments": {}}, [], [], {}
    )
    piloted = _pilot_margins(scale, earlier.margins, find_pilot) if study.has_pilot_margins else {}
    present = present_plan(study, piloted)
    claims, changes = present["claims"], changes_by_claim(earlier.plan, present)
    seeds, measured = ever_made(scale)
    seeds, measured = seeds.union(earlier.sampled_seeds), measured.union(earlier.measured)
    first = FirstPlans(study, to_come=earlier.name if earlier.history else None)

    def has_data(claim_id: str) -> bool:
        if scheme := scheme_of(claim_id):
            return _was_confirmed(study, first, *scheme)
        if name := seedless_data(study, claim_id, claims[claim_id]):
            has_logs = any(other.startswith("logs/") for other in measured)
            return name in measured or (
                has_logs and name.startswith(("references/", "public_logs/"))
            )
        return not seeds.isdisjoint(claims[claim_id]["seeds"] or ())

    # Written down, a run before the commit is known to clones too, which lack its records.
    kept = (c for c in claims if c not in changes and c not in earlier.too_late)
    hasty = dict.fromkeys(uncommitted(earlier, kept, first), UNCOMMITTED)
    late = {*filter(has_data, changes), *hasty, *({*earlier.too_late} - {*changes})}
    too_late, history = [claim for claim in claims if claim in late], list(earlier.history)
    if (present, too_late) == (earlier.plan, earlier.too_late):
        present = earlier.plan  # equal, and sure to hash alike
    else:
        departures = departures_from(earlier.plan, present, hasty) if history else []
        now = datetime.now(UTC).isoformat(timespec="seconds")
        history.append(Freeze(seal(present, too_late), now, departures))
    since = {claim: len(history) if claim in changes else earlier.since[claim] for claim in claims}
    frozen = Registration(scale, present, too_late, history, since, sorted(seeds), sorted(measured))
    if frozen != earlier:
        write_registration(frozen)
    return frozen, list(changes)


def departures_from(old: AnalysisPlan, new: AnalysisPlan, others: Mapping[str, str]) -> list[str]:
    """Describe how a pre-registered plan differs from the one before, in a line for each change.

    Each line ends in the ids of the predictions that it affects. `others` adds notes, by id.
    """
    removed = {claim: "removed" for claim in old["claims"] if claim not in new["claims"]}
    alike = defaultdict(list)
    for claim, change in {**changes_by_claim(old, new), **removed, **others}.items():
        alike["added" if change == NEW else change].append(claim)
    return [f"{change} ({listed(claims, 8)})" for change, claims in alike.items()]


def _pilot_margins(
    scale: str, earlier: PilotMargins, find_pilot: Callable[[], Path]
) -> PilotMargins:
    """Read each experiment's margins (gaps that count as no difference) from the pilot's table.

    `earlier` margins are kept where the experiment's settings are unchanged, since a new margin
    would make its predictions count as registered too late.
    """
    study = load_study(Path("config"), {"scale": scale})  # with its own `only`, as the pilot has
    nulls = null_settings(study)
    digests = {n: settings_digest(study, e) for n, e in study.main_experiments.items()}
    margins: dict[str, Any] = {n: {"settings": d} for n, d in digests.items() if n not in nulls}
    good = {n: earlier[n] for n in margins if earlier.get(n, {}).get("settings") == digests[n]}
    if lacking := [name for name in margins if name not in good]:
        if not (pilot := find_pilot()).is_dir():
            raise InputError(
                f"config/claims.yaml: margins.{scale}: no pilot has run the present settings of "
                f"{listed(lacking, 5)}. Run {how_to_pilot(scale)}"
            )
        verified_record(pilot)
        metrics = {f"margin_{metric}": metric for metric in get_args(Metric)}
        for row in read_table(pilot / "pilot.csv"):
            is_wanted = row["experiment"] in lacking and row["id"] in metrics
            # The estimate is empty where an update diverged.
            if is_wanted and (margin := float(row["estimate"] or 0)) > 0:
                margins[row["experiment"]][metrics[row["id"]]] = margin
    return margins | good


def _was_confirmed(study: Study, first: FirstPlans, target: str, arm: str) -> bool:
    """Return whether any version of this arm's credit scheme was evaluated in a final test.

    `target` names the test: `confirmation` or `leaderboard`.
    """
    scheme = study.tested_in(target).arms[arm].scheme
    names = {arm} | {  # the scheme's, under any name that it has had
        folder.parent.name
        for seed in study.beyond[target].seeds
        for folder in (DATA / study.run.scale / "credit").glob(f"*/seed{seed}-*")
        for record in readable_records([folder])
        if record["settings"].get("rule", {}).get("scheme") == scheme
    }
    return any(first.confirming_evaluations(target, name) for name in names)
