"""The stage that measures, in a user's logs, how much of each episode the verifier sees."""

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
    """Which of the user's logs of agent episodes to analyse, and how to read their records.

    An option that is None is inferred from the files.
    """

    paths: list[str]
    """The result files, or folders of them, as config lists them under `logs`."""
    files: dict[str, str]
    """The SHA-256 of each file that is read, by path."""
    scores: ScoreKind | None = None
    """Whether the turns' scores are running totals, or what each turn added."""
    fields: dict[str, str] | None = None
    """The dotted path at which the records keep a field, for fields with unusual names."""
    success_at: float | None = None
    """The least reward of a successful episode."""
    scores_per: ScoreUnit | None = None
    """What has an entry in a list of scores: each turn, each turn with a call, or each call."""
    rows: RowKind | None = None
    """Whether each row is a whole episode, or one step with the history so far."""


def logs(settings: SurveySettings, context: StageContext, out: Path) -> None:
    """Measure how dense the reward signal is in a user's logs of agent episodes.

    The measure is the verifier information density V_d = k / C, where k counts the turns that raise
    the verifier's score, and C the tool calls. The command `turncredit vd` reports the same.
    Reads the files in `settings.paths`, and an input folder for each benchmark that they need.
    Writes `measures.parquet` and `episodes.csv`, with a row for each episode, and `vd.json`, the
    report.
    """
    survey = survey_of(settings, context.inputs)
    write_measures(survey.measures, out / MEASURES_FILE)
    (out / VD_FILE).write_bytes(to_json(vd_report(survey), VD_FORMAT))
    (out / "episodes.csv").write_bytes(episodes_csv(survey))


def survey_of(settings: SurveySettings, benchmarks: Mapping[str, Path]) -> Survey:
    """Read a user's logs, and count each episode's tool calls and the turns that raised its score.

    `benchmarks` has the folders of the benchmarks on which episodes are replayed to score them.
    Raises InputError if a file no longer has the hash that `settings.files` lists.
    """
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
