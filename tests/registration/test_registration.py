"""Which edits make a claim exploratory, and what freezing and committing can and cannot undo."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from checkout import ROOT, TABLE, edit, needs_git
from made_study import MadeStudy
from planning import plan_study

from turncredit.errors import InputError
from turncredit.registration.file import read_registration, write_registration
from turncredit.registration.standing import NEW, TOO_LATE, UNCOMMITTED, present_plan
from turncredit.store.record import record_in, write_record
from turncredit.workflow import target_settings

pytestmark = needs_git

SCALES = [path.stem for path in (ROOT / "config/scales").iterdir()]
# The public logs and the references had been measured before these rows were written.
ON_LOGS = {
    name + end
    for name in ("k_median", "k1_share", "chain_length", "vd_retail", "vd_bfcl")
    for end in ("", "_references")
}
ROW = "{claim: 1, experiment: retail, arm: uniform, against: base, metric: success, predicts: positive}"  # noqa: E501


@pytest.fixture
def study(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    return MadeStudy(config.parent)


@pytest.fixture
def exploratory(study):
    return lambda scale="laptop", **overrides: study.exploratory(scale=scale, **overrides)


def add_claim(study):
    study.edit("config/claims.yaml", "\nrows:\n", f"\nrows:\n  added: {ROW}\n")


def use_fresh_seeds(study):
    study.edit("config/scales/smoke.yaml", "seeds: [1, 2, 3]", "seeds: [7, 8]")


@pytest.mark.parametrize("scale", SCALES)
def test_every_scale_is_shipped_as_registered(exploratory, scale):
    seen = exploratory(scale=scale)
    assert {*seen.values()} <= {TOO_LATE}
    # The second set repeats only the trained rows. The toy is laptop's, which had been seen.
    toy = {claim for claim in seen if scale == "second_set" and claim.startswith("synthetic/")}
    assert seen.keys() - ON_LOGS - toy == set()
    alone = exploratory(scale=scale, only="bfcl" if scale in ("gpu24", "small") else "retail")
    assert alone.keys() <= {"vd_bfcl", *seen}


@pytest.mark.parametrize(
    ("file", "old", "new", "claim", "cause"),
    [
        (
            "claims.yaml",
            "predicts: positive",
            "predicts: negative",
            "dense_vs_binary",
            "predicts: ",
        ),
        ("claims.yaml", "metric: support", "metric: success", "dense_vs_binary", "metric: "),
        ("claims.yaml", "  k1_share:", "  k1:", "k1", "not in the registered plan"),
        ("claims.yaml", "low: 0.95", "low: 0.5", "k1_share", "range: "),
        ("scales/laptop.yaml", "2006, 2007]", "2006]", "uniform_vs_base", "seeds: "),
        ("arms.yaml", "scheme: spike,", "scheme: spike, lr_scale: 2,", "breadth_spike", "lr_scale"),
        (
            "config.yaml",
            "steps: 400",
            "steps: 500",
            "synthetic/exposure/chain",
            "steps: 400 -> 500",
        ),
    ],
)
def test_a_changed_plan_marks_the_claims_that_it_touches(
    config, exploratory, file, old, new, claim, cause
):
    edit(config / file, old, new)
    causes = exploratory()
    assert cause in causes[claim]
    assert "cross_family" not in causes  # which has seeds of its own


def test_a_changed_margin_marks_the_claims_that_it_judges(config, exploratory):
    edit(config / "claims.yaml", "{support: 0.03,", "{support: 0.04,")
    causes = exploratory("paper")
    assert ("margin: " in causes["floor_null"], "bfcl_per_turn" in causes) == (True, False)


def test_comments_and_bookkeeping_change_no_plan(config, exploratory):
    edit(config / "claims.yaml", "rows:", "# A note.\nrows:")
    assert exploratory(job_cores=3, pilot_seeds=[500]).keys() <= ON_LOGS
    assert "no_progress: spread -> last" in exploratory(no_progress="last")["per_turn_vs_uniform"]


def test_an_edited_registration_is_refused(config, exploratory):
    edit(config / "registered/laptop.json", '"positive"', '"negative"')
    with pytest.raises(InputError, match="changed since it was frozen"):
        exploratory()


def test_a_claim_added_after_the_run_stays_exploratory(study):
    old = study.sample(1, 2, 3)
    add_claim(study)
    assert study.exploratory() == {"added": NEW}
    # After a source edit no artifact has a present key, and `code` gives the re-run others.
    assert "existed already: added" in study.freeze()
    study.commit()
    assert study.exploratory() == {"added": TOO_LATE}
    study.sample(1, 2, 3, code="edited")
    study.prune(old)
    assert "No claim has changed" in study.freeze()
    assert study.exploratory() == {"added": TOO_LATE}


def test_a_plan_that_is_committed_after_the_run_stays_exploratory(study):
    add_claim(study)
    study.freeze()
    before = target_settings.tables(study.plan().study)
    assert study.exploratory() == {"added": UNCOMMITTED}
    old = study.sample(2)
    study.commit()
    assert study.exploratory() == {"added": UNCOMMITTED}
    study.sample(1, 2, 3, code="edited")
    study.prune(old)
    assert study.exploratory() == {"added": UNCOMMITTED}
    assert target_settings.tables(study.plan().study) == before
    study.freeze()  # which writes it down, for those who lack the records
    study.commit()
    shutil.rmtree("data")
    assert study.exploratory() == {"added": TOO_LATE}


def test_a_clone_that_repeats_the_shipped_plan_is_registered(study, monkeypatch, tmp_path):
    monkeypatch.chdir(study.clone_to(tmp_path / "clone").path)
    before = target_settings.tables(study.plan().study)
    study.sample(1, 2, 3)
    study.make("references/retail"), study.make("synthetic/exposure/chain")
    assert (study.exploratory(), target_settings.tables(study.plan().study)) == ({}, before)


def test_nothing_is_registered_without_git(study):
    shutil.rmtree(".git")
    assert study.exploratory()["dense_vs_binary"] == UNCOMMITTED


def test_fresh_seeds_can_be_registered_and_unchanged_claims_stay_so(study):
    study.sample(1, 2, 3)
    add_claim(study)
    study.freeze()
    use_fresh_seeds(study)
    assert "Commit the file" in study.freeze()
    assert study.exploratory()["added"] == UNCOMMITTED
    study.commit()
    study.sample(7, 8)
    assert study.exploratory() == {}
    _, added, reseeded = read_registration("smoke").history[-3:]
    assert added.departures == ["added (added)"]
    assert reseeded.departures[0].startswith("seeds: [1, 2, 3] -> [7, 8] (added, dense_vs_binary")


@pytest.mark.parametrize("kept_in", ["results", "results/reference", "the registration"])
def test_seeds_are_remembered_without_their_data(study, kept_in):
    table = study.make("tables/tables", inputs=study.sample(3))
    if kept_in == "the registration":
        study.freeze()
    else:
        Path(kept_in).mkdir(parents=True)
        shutil.copy(table.path / "record.json", Path(kept_in, "tables.record.json"))
    shutil.rmtree("data")
    add_claim(study)
    assert "existed already: added." in study.freeze()


@pytest.mark.parametrize(
    ("file", "old", "new", "claim", "data"),
    [
        ("claims.yaml", "low: 0.95", "low: 0.5", "k1_share", "public_logs/retail"),
        ("claims.yaml", "low: 0.95", "low: 0.5", "k1_share", "logs/public"),
        ("config.yaml", "{signal: right}", "{}", "synthetic/exposure/signal_right", None),
    ],
)
@pytest.mark.parametrize("exists", [True, False])
def test_a_claim_without_seeds_is_late_once_its_data_exist(
    study, file, old, new, claim, data, exists
):
    study.sample(1), study.make("references/airline"), study.make("synthetic/exposure/chain")
    if exists:
        study.make(data or claim)
    study.edit(f"config/{file}", old, new)
    study.freeze()
    study.commit()
    assert study.exploratory() == ({claim: TOO_LATE} if exists else {})


@pytest.mark.parametrize("committed", [True, False])
def test_a_scheme_is_judged_by_its_evaluations_on_the_confirming_tasks(study, committed):
    claims = ("beyond/confirmation/mine", "beyond/leaderboard/mine")
    study.sample(3, 4), study.make("evaluate/mine/seed3", held_out_set=0)
    shutil.copytree(ROOT / "examples/schemes", "schemes")
    study.edit("config/arms.yaml", "\nbinary", "\nmine: {scheme: schemes/surprise.py}\nbinary")
    study.freeze()
    if committed:
        study.commit()
    old = study.make("evaluate/mine/seed3", held_out_set=1)
    study.make("evaluate/mine/seed4", held_out_set=0)
    if not committed:
        study.commit()
    study.make("evaluate/mine/seed3", code="edited", held_out_set=1)
    study.prune([old])
    assert study.exploratory() == ({} if committed else dict.fromkeys(claims, UNCOMMITTED))
    study.edit("schemes/surprise.py", "power: float = 1.0", "power: float = 2.0")
    study.freeze()
    assert study.exploratory() == dict.fromkeys(claims, TOO_LATE)


def test_an_earlier_releases_record_is_judged_by_its_commit(study):
    add_claim(study)
    study.freeze()
    (batch,) = study.sample(1)
    record = record_in(batch.path)
    del record["git"]["registration"]
    write_record(record, batch.path)
    study.commit()
    assert study.exploratory() == {"added": UNCOMMITTED}


def test_the_first_format_keeps_its_plan_and_hash(study):
    released = ROOT / "tests/released/2/config/registered/smoke.json"
    shutil.copy(released, "config/registered")
    stored, opened = json.loads(released.read_text()), read_registration("smoke")
    assert (opened.plan, opened.name) == (stored["plan"], stored["sha256"][:16])
    write_registration(opened)
    assert read_registration("smoke") == opened


def test_the_second_format_is_written_again_whole(study):
    shutil.copy(
        next(ROOT.glob("tests/released/20f222b/**/registered/laptop.json")), "config/registered"
    )
    opened = read_registration("laptop")
    write_registration(opened)
    assert read_registration("laptop") == opened
    assert "registration/3" in Path("config/registered/laptop.json").read_text()


def test_warm_starts_null_settings_and_the_error_sweep_are_registered(study):
    one, several = (present_plan(study.plan(scale=s).study, {}) for s in ("smoke", "laptop"))
    assert "warm_starts" not in json.dumps(one)
    assert several["experiments"]["beyond/error_sweep"]["warm_starts"]["count"] == 6
    assert several["claims"]["floor_null"]["weakened_from"] == "retail"
    assert several["claims"]["beyond/error_sweep"]["seeds"][0] == 2202
    assert len(several["claims"]["beyond/error_sweep"]["predictions"]) == 2


def test_whole_runs_stay_registered_until_their_own_arms_or_rates_change(study, exploratory):
    def cause(**curves):
        return exploratory(beyond={"curves": curves}).get("beyond/curves")

    assert cause() is None
    assert cause(learning_rates={"spike": 0.5}) is None  # no prediction is about that arm
    assert "visible.learning_rate" in cause(learning_rates={"visible": 0.5})
    assert "updates" in cause(updates=41)
    assert "arms" in cause(arms=["uniform", "visible"])


def planned_tables(checkout):
    with chdir(checkout.path):
        return plan_study({"scale": "smoke"}).target("tables").path


@pytest.mark.slow
def test_a_run_keeps_its_standing_and_a_late_claim_is_marked(rerun):
    assert {row["registration"] for row in rerun.table("table2_details.csv")} == {"registered", ""}
    assert rerun.artifacts("tables/*") == [rerun.path / planned_tables(rerun)]
    rerun.edit("config/claims.yaml", "predicts: positive", "predicts: negative")
    rerun.edit("config/arms.yaml", "reward: ternary", "lr_scale: 2, reward: ternary")
    assert "existed already: dense_vs_binary" in rerun.turncredit("freeze", "smoke")
    assert "Exploratory" in rerun.snakemake(TABLE)
    rows = {row["id"]: row for row in rerun.table("table2_details.csv")}
    for name in ("dense_vs_binary", "ternary_vs_binary"):
        assert (rows[name]["registration"], rows[name]["plan_note"]) == ("exploratory", TOO_LATE)
    unchanged = rows["per_turn_vs_uniform"]
    assert (unchanged["registration"], len(unchanged["plan"])) == ("registered", 16)
