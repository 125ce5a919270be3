"""Replay and measure the result files that config names."""

from collections.abc import Mapping
from pathlib import Path

from turncredit.density.progress import ScoreKind
from turncredit.density.storage import MEASURES_FILE, write_measures
from turncredit.errors import InputError
from turncredit.formats import to_json
from turncredit.logs.options import ReadOptions, RowKind, ScoreUnit
from turncredit.logs.survey import Survey, survey_logs
from turncredit.results.vd import VD_FILE, VD_FORMAT, episodes_csv, vd_report
from turncredit.section import Section
from turncredit.stages.context import StageContext
from turncredit.store.record import damage_to


class SurveySettings(Section):
    paths: list[str]
    files: dict[str, str]  # the hash of each that is read
    scores: ScoreKind | None = None
    fields: dict[str, str] | None = None
    success_at: float | None = None
    scores_per: ScoreUnit | None = None
    rows: RowKind | None = None


def logs(settings: SurveySettings, context: StageContext, out: Path) -> None:
    """Each episode's measures, and the report that `turncredit vd` would give."""
    survey = survey_of(settings, context.inputs)
    write_measures(survey.measures, out / MEASURES_FILE)
    (out / VD_FILE).write_bytes(to_json(vd_report(survey), VD_FORMAT))
    (out / "episodes.csv").write_bytes(episodes_csv(survey))


def survey_of(settings: SurveySettings, benchmarks: Mapping[str, Path]) -> Survey:
    """Of the very files that the key holds."""
    reading = ReadOptions(
        settings.scores,
        settings.fields or {},
        settings.success_at,
        settings.scores_per,
        settings.rows,
    )
    survey = survey_logs(list(map(Path, settings.paths)), benchmarks.__getitem__, reading=reading)
    # Afterwards, since a run that is still writing its log changes it while it is read.
    for file, sha256 in settings.files.items():
        if damage_to(Path(file), sha256):
            raise InputError(f"{file}: no longer the file whose hash the key holds")
    return survey
