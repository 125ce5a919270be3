"""Margins: the largest gap in score between two arms that still counts as no difference.

They are typed in claims.yaml, or taken from a pilot, which is a tuning run on other seeds.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from turncredit.settings.claims import ContrastRow, Metric
from turncredit.settings.description import settings_of
from turncredit.settings.experiment import Experiment
from turncredit.settings.study import Study
from turncredit.store.artifact import key_of

# By experiment: the digest of its `settings`, and each metric's margin if that is positive.
PilotMargins = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Margin:
    """An experiment's largest gap that counts as no difference, by metric, or why it has none."""

    by_metric: Mapping[Metric, float]
    why_none: str | None = None  # of a metric that the pilot leaves without one


def margins_of(study: Study, piloted: PilotMargins) -> dict[str, Margin]:
    """Return, for each experiment, the largest gap in score that counts as no difference.

    The gaps are those typed in claims.yaml, or if that says `pilot`, those in `piloted`.
    """
    parents = null_settings(study)
    if not study.has_pilot_margins:
        typed = study.margins
        return {name: Margin(typed.get(parents.get(name, name), typed[name])) for name in typed}
    margins, sources = {}, piloted.keys() - parents.keys()
    for name in study.ancestry:
        # Where `only` leaves out a null setting's parent, it falls back on what it extends.
        owner = parents[name] if parents.get(name) in study.ancestry else name
        source = next((older for older in study.ancestry[owner] if older in sources), None)
        margins[name] = _from_pilot(study, owner, source, piloted)
    return margins


def null_settings(study: Study) -> dict[str, str]:
    """Map each experiment in which an effect is predicted to vanish to its stronger counterpart.

    The first is a weakened version of the second, such as with a weaker base model. The second must
    show the effect.
    """
    rows = (row for row in study.claims.all_rows.values() if isinstance(row, ContrastRow))
    return {row.experiment: row.weakened_from for row in rows if row.weakened_from}


def registered_settings(study: Study, experiment: Experiment) -> dict[str, Any]:
    """Return an experiment's settings for pre-registration: without seeds, arms or defaults.

    Defaults are left out so that a release can add a setting without changing any plan.
    """
    settings = settings_of(experiment, without_defaults=True)
    if model := study.run.models.get(experiment.model or ""):
        settings["model"] = model.model_dump(exclude={"billions"}, exclude_defaults=True)
        settings["warm_start"] = None  # frozen plans hold this key, and must not seem changed
    return settings


def settings_digest(study: Study, experiment: Experiment) -> str:
    """Hash an experiment's settings, to tell later whether they changed after its pilot run."""
    return key_of(registered_settings(study, experiment))


def how_to_pilot(scale: str) -> str:
    """Word the commands that rerun a scale's pilot (its tuning run) and register the outcome."""
    pilot = f"snakemake --cores all results/pilot.csv --config scale={scale}"
    return f"`{pilot}`, and then `turncredit freeze {scale}`"


def _from_pilot(study: Study, name: str, source: str | None, piloted: PilotMargins) -> Margin:
    advice = f"run {how_to_pilot(study.run.scale)}"
    if source is None:
        return Margin({}, f"no pilot's margin is registered for {name}: {advice}")
    stored = piloted[source]
    if stored["settings"] != settings_digest(study, study.ancestry[name][source]):
        return Margin({}, f"the margin is stale, since {source} changed after its pilot: {advice}")
    found = {metric: stored[metric] for metric in get_args(Metric) if metric in stored}
    is_whole = len(found) == len(get_args(Metric))
    return Margin(found, None if is_whole else f"the pilot of {source} gave no positive margin")
