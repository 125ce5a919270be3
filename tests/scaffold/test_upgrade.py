"""`turncredit upgrade`, on studies that earlier releases laid out."""

import re
import shutil
from pathlib import Path

import pytest
import yaml
from checkout import ROOT, TABLE, Checkout, contents

from turncredit.scaffold.files import earlier_releases, shipped_files
from turncredit.settings.study import load_study

RELEASED = ROOT / "tests/released"
MY_ARM = "mine: {scheme: schemes/mine.py, options: {preparation: 2}}  # my own arm\n"


@pytest.fixture
def study(tmp_path):
    return Checkout(shutil.copytree(RELEASED / "20f222b/study", tmp_path / "a study"))


@pytest.fixture
def used(study):
    """The study after some use: with an arm, a scheme, a scale, a cluster's account and data."""
    with (study.path / "config/arms.yaml").open("a") as arms:
        arms.write(MY_ARM)
    for source, copy in [
        ("examples/schemes/before_writes.py", "schemes/mine.py"),
        ("config/scales/smoke.yaml", "config/scales/mine.yaml"),
        ("paper/README.md", "data/smoke/train/uniform/seed1-0123456789abcdef/weights"),
    ]:
        (study.path / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(study.path / source, study.path / copy)
    study.edit("config/config.yaml", "bootstrap_draws: 20000", "bootstrap_draws: 500")
    study.edit("profiles/slurm/profile.yaml", "# slurm_account: ...", "slurm_account: lab")
    study.edit(".gitignore", "/logs/\n", "/logs/\n/notes\n")
    return study


def files_of(folder):
    return {name.as_posix(): content for name, content in contents(folder).items()}


def settings_in(study, name):
    return yaml.safe_load((study.path / name).read_bytes())


def test_the_package_knows_what_20f222b_laid_out():
    assert files_of(RELEASED / "20f222b/study") in earlier_releases()


def test_an_unedited_study_becomes_a_new_one(study):
    printed = study.turncredit("upgrade")
    assert files_of(study.path) == shipped_files()
    assert "Replaced" in printed
    assert "config/mistake_labels/bfcl.csv" in printed.partition("Added")[2]


def test_the_users_own_things_stay_and_the_rest_is_todays(used, monkeypatch):
    before = files_of(used.path)
    Checkout(used.path.parent).turncredit("upgrade", used.path.name)
    after, shipped = files_of(used.path), shipped_files()
    assert after["config/arms.yaml"] == shipped["config/arms.yaml"] + MY_ARM.encode()
    assert after["config/config.yaml"] == shipped["config/config.yaml"].replace(b"20000", b"500")
    assert settings_in(used, "profiles/slurm/profile.yaml")["default-resources"]["slurm_account"]
    assert {b"/notes", b"/runs/"} <= {*after[".gitignore"].splitlines()}
    released = files_of(RELEASED / "20f222b/study").values()
    assert [n for n, old in before.items() if old not in (*after.values(), *released)] == []
    assert all(after[name] == before[name] for name in before.keys() - shipped.keys())

    monkeypatch.chdir(used.path)
    loaded = load_study(Path("config"), {"scale": "mine"})
    assert (loaded.arms["mine"].scheme, loaded.run.scale) == ("schemes/mine.py", "mine")
    assert used.turncredit("upgrade") == "No file needed a change.\n"
    assert files_of(used.path) == after


def test_the_workflow_asks_for_the_upgrade_and_then_plans_the_users_arm(used):
    assert "`turncredit upgrade`" in used.snakemake(TABLE, "-n", scale="mine", status=2)
    used.turncredit("upgrade")
    plan = used.snakemake("runs/mine/retail/train/mine", "-n", scale="mine")
    assert re.search(r"train +retail/mine ", plan), plan


@pytest.mark.parametrize("release", ["1", "2"])
def test_a_study_of_an_earlier_release_gets_todays_settings(release, tmp_path):
    study = Checkout(shutil.copytree(RELEASED / release, tmp_path / "study"))
    arms = settings_in(study, "config/arms.yaml")
    study.turncredit("upgrade")
    after, shipped = files_of(study.path), shipped_files()
    for name in ("Snakefile", "config/config.yaml", "config/claims.yaml", "paper/paper.typ"):
        assert after[name] == shipped[name]
    mine = {name: arm for name, arm in arms.items() if name.startswith("my_")}
    todays = yaml.safe_load(shipped["config/arms.yaml"])
    assert settings_in(study, "config/arms.yaml") == todays | mine
    for name in ("config/registered/smoke.json", "episodes.parquet"):
        if (RELEASED / release / name).exists():
            assert after[name] == (RELEASED / release / name).read_bytes()


def test_the_default_profile_loses_its_retired_keys_and_keeps_the_users(study):
    name = "profiles/default/profile.yaml"
    study.edit(name, "rerun-triggers: [mtime]", "rerun-triggers: [mtime, code]\ncores: 7")
    study.turncredit("upgrade")
    assert settings_in(study, name) == yaml.safe_load(shipped_files()[name]) | {"cores": 7}


def test_a_setting_that_both_changed_stays_the_users(study):
    name = "config/scales/smoke.yaml"
    study.edit(name, "steps: 400", "steps: 50")
    study.turncredit("upgrade")
    expected = yaml.safe_load(shipped_files()[name])
    expected["miniature"]["steps"] = 50
    assert settings_in(study, name) == expected
    assert shipped_files()[name].partition(b"\n")[0] in (study.path / name).read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_is_merged(used, encoding):
    file = used.path / "config/arms.yaml"
    file.write_text(file.read_text(), encoding, newline="\r\n")
    used.turncredit("upgrade")
    assert file.read_bytes() == shipped_files()["config/arms.yaml"] + MY_ARM.encode()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("paper/paper.typ", "My own report.\n", "changed the same lines"),
        ("config/claims.yaml", "rows: [", "line 1"),
        ("config/scales/second_set.yaml", "extends: smoke\n", "another file of that name"),
    ],
)
def test_what_cannot_be_merged_is_kept_beside_the_new_version(study, name, text, cause):
    (study.path / name).write_text(text)
    lines = study.turncredit("upgrade", status=1).splitlines()
    (new,) = study.path.glob(f"{name}.*.new")
    line = next(line for line in lines if line.startswith(f"TO DO {name}: "))
    assert (cause in line, new.name in line) == (True, True)
    assert ((study.path / name).read_text(), new.read_bytes()) == (text, shipped_files()[name])


def test_a_scale_that_this_release_refuses_is_named(study):
    shutil.copy(study.path / "config/scales/laptop.yaml", study.path / "config/scales/old.yaml")
    printed = study.turncredit("upgrade", status=1)
    assert "TO DO config/scales/old.yaml: warm_starts.sources: is gone" in printed
    assert printed.endswith("This stops the scales: old.\n")


def test_a_folder_that_is_no_study_is_refused(tmp_path):
    assert "not a study" in Checkout(tmp_path).turncredit("upgrade", status=2)
    assert list(tmp_path.iterdir()) == []
