"""Margins that `freeze` takes from the pilot, and when they go stale."""

from pathlib import Path

import pytest
from checkout import needs_git
from made_study import MadeStudy
from pydantic_core import to_jsonable_python

from turncredit.cli import study as commands
from turncredit.errors import InputError
from turncredit.store.artifact import Artifact, key_of
from turncredit.workflow import target_settings
from turncredit.workflow.status import artifact_of

pytestmark = needs_git

PILOT = Path("data/smoke/pilot/pilot")
SMOKE = "config/scales/smoke.yaml"


@pytest.fixture
def study(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    study = MadeStudy(config.parent)
    study.edit("config/claims.yaml", "\nmargins:\n", "\nmargins:\n  smoke: pilot\n")
    study.pilots = {}

    def pilot_of(target, scale):
        settings = to_jsonable_python(target_settings.pilot(study.plan().study))
        return study.pilots.get(key_of(settings), PILOT)

    monkeypatch.setattr(commands, "artifact_of", pilot_of)
    return study


def run_pilot(study, usual, **own):
    """Only its table is made. It is found for as long as the settings stay the same."""
    plan, lines = study.plan(), ["id,estimate,experiment"]
    for name in plan.study.main_experiments:
        for metric, margin in zip(("support", "success"), own.get(name, usual), strict=True):
            lines += [f"mean_gain_{metric},9,{name}", f"margin_{metric},{margin},{name}"]
    pilot = Artifact(PILOT, "pilot", {"lines": lines}, {})
    study.store(pilot, {"pilot.csv": "\n".join(lines) + "\n"})
    study.pilots[key_of(to_jsonable_python(target_settings.pilot(plan.study)))] = pilot.path


def told(study, target="tables", **overrides):
    settings = getattr(target_settings, target)(study.plan(**overrides).study)
    return settings["margins"], settings["no_margin"]


def test_freezing_needs_a_pilot(study, monkeypatch):
    monkeypatch.setattr(commands, "artifact_of", artifact_of)  # the real one, by a dry run
    before = (study.path / "config/registered/smoke.json").read_bytes()
    (message,) = study.freeze(status=2).splitlines()
    assert "config/claims.yaml: margins.smoke: no pilot has run" in message
    assert "results/pilot.csv --config scale=smoke" in message
    assert (study.path / "config/registered/smoke.json").read_bytes() == before
    assert "no pilot's margin is registered" in told(study)[1]["retail"]


def test_positive_margins_are_registered_and_inherited(study):
    run_pilot(study, (0.02, 0.03), retail=(0.01, 0.04), bfcl=(0.05, -0.01), breadth=("", 0))
    study.freeze()
    study.commit()
    margins, why = told(study, "supplement")
    assert margins["retail"] == margins["token_drop"] == {"support": 0.01, "success": 0.04}
    assert (margins["bfcl"], margins["breadth"]) == ({"support": 0.05}, {})
    assert ("no positive margin" in why["bfcl"], "retail" in why) == (True, False)
    assert told(study, only="token_drop")[0]["token_drop"] == margins["retail"]
    assert study.plan().registration.plan["claims"]["shuffled_vs_per_turn"]["margin"] == 0.01
    assert study.exploratory() == {}


def test_a_margin_goes_stale_with_its_settings_alone(study):
    run_pilot(study, (0.02, 0.03))
    study.freeze()
    study.edit("config/arms.yaml", "\nbinary", "\nmore: {scheme: all_calls}\nbinary")
    study.edit(SMOKE, "seeds: [1, 2, 3]", "seeds: [7, 8]")
    study.freeze()  # though the pilot is out of date
    assert told(study)[1] == {}

    study.edit(SMOKE, "{max_turns: 20}", "{max_turns: 18}")
    margins, why = told(study, "supplement")
    assert (margins["bfcl"], margins["reward_to_go"], len(margins["retail"])) == ({}, {}, 2)
    assert "stale" in why["bfcl"]
    assert "turncredit freeze smoke" in why["reward_to_go"]
    assert "settings of bfcl, cross_family, breadth." in study.freeze(status=2)
    run_pilot(study, (0.06, 0.07))
    study.freeze()
    margins, why = told(study)
    assert (margins["bfcl"]["support"], margins["retail"]["support"], why) == (0.06, 0.02, {})


def test_a_null_setting_takes_the_margin_of_what_it_extends(study):
    run_pilot(study, (0.02, 0.03), retail=(0.01, 0.04))
    study.freeze()
    margins = study.plan().margins
    assert margins["retail_smaller"] != margins["retail_floor"] == margins["retail"]


def test_another_word_than_pilot_is_refused(study):
    study.edit("config/claims.yaml", "smoke: pilot", "smoke: pilots")
    with pytest.raises(InputError, match=r"margins\.smoke: expected `pilot`, or margins by"):
        study.plan()
