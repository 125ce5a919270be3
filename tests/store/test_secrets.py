"""No key or password reaches a record, a stored diff or a message."""

import io
import os
import sys
from pathlib import Path

import pytest
from checkout import TABLE, Checkout, change_one_byte, contents, edit, needs_git
from hypothesis import given, settings
from hypothesis import strategies as st
from planning import plan_study

from turncredit.audit.origin import checkout_of
from turncredit.credentials import credentials_in, shareable
from turncredit.errors import InputError
from turncredit.policies import hub
from turncredit.settings.study import load_study
from turncredit.store.artifact import Artifact
from turncredit.store.making import Store
from turncredit.store.snapshot import taking_snapshot
from turncredit.store.uncommitted import DIFF_FILE, files_in, store_checkout

PLANTED = "planted-9f2c"
SCHEME = "import helper\n\n\ndef credit(group):\n    return helper.nothing(group)\n"
OLD_DIFF = f"diff --git a/schemes/.env b/schemes/.env\n+{PLANTED}\n"


def vllm(*arguments, **settings):
    return {"vllm": {"arguments": list(arguments), **settings}}


@pytest.mark.parametrize(
    ("overrides", "place"),
    [
        (vllm("--api-key", PLANTED), "vllm.arguments"),
        (vllm("--seed", 1, f"--hf_token={PLANTED}"), "vllm.arguments"),
        (vllm("--token", PLANTED), "vllm.arguments"),
        (vllm("--hf-tok", PLANTED), "vllm.arguments"),
        (vllm(f"--api-k={PLANTED}"), "vllm.arguments"),
        (vllm("--wandb-key", f"{'a1' * 10}{PLANTED}"), "vllm.arguments"),
        (vllm(server=f"http://me:a/{PLANTED}@127.0.0.1:8000"), "vllm.server"),
        (vllm(api_keys=[PLANTED]), "vllm.api_keys"),
        (vllm(password=123456), "vllm.password"),
        (vllm("--kv-transfer-config", f'{{"password": "{PLANTED}"}}'), "vllm.arguments"),
        (vllm(server=f"http://me:{PLANTED}@127.0.0.1:8000"), "vllm.server"),
        (vllm(user_server=f"http://127.0.0.1/?api_key={PLANTED}"), "vllm.user_server"),
        ({"experiments": {"bfcl": vllm(server=f"{PLANTED}", api_key=PLANTED)}}, "vllm.api_key"),
        (vllm("--header", f"Bearer {PLANTED * 2}"), "vllm.arguments"),
        ({"scale": f"hf_{'x' * 30}{PLANTED}"}, "scale"),
    ],
)
def test_a_credential_on_the_command_line_is_refused_and_not_repeated(config, overrides, place):
    with pytest.raises(InputError, match=f"^--config: .*{place}: holds a credential") as refusal:
        load_study(config, overrides)
    assert PLANTED not in str(refusal.value)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("config.yaml", "arguments: []", f"arguments: [--api-key, {PLANTED}]"),
        (
            "arms.yaml",
            "\nbinary:",
            f"\nx: {{scheme: gae, options: {{apiKey: {PLANTED}}}}}\nbinary:",
        ),
        ("public_logs.yaml", "https://", f"https://me:{PLANTED}@"),
    ],
)
def test_a_credential_in_a_file_of_settings_is_refused_and_not_repeated(config, file, old, new):
    edit(config / file, old, new)
    with pytest.raises(InputError, match=f"{file}: .*holds a credential") as refusal:
        load_study(config, {})
    assert PLANTED not in str(refusal.value)


def test_a_failed_download_does_not_repeat_a_mirrors_password(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise OSError(f"401 for url https://me:{PLANTED}@mirror/api?token={PLANTED}")

    monkeypatch.setattr(hub.hub, "snapshot_download", fail)
    with pytest.raises(InputError, match=r"401 for url https://mirror/api\)"):
        hub.fetch_model("a/b", "main", tmp_path)


def test_settings_that_only_sound_like_credentials_pass():
    settings = vllm("--max-num-batched-tokens", "64", "--tokenizer", "t", "--ssl-keyfile", "k.pem")
    settings |= {"aggregation": "token", "stop_token": "<eos>", "key": "reward"}
    settings |= {"api_key_variable": "JUDGE_KEY", "url": "https://example.org/a@main/b?raw=true"}
    settings |= {"prompt_key": "first_user_message_of_turn_2", "api_key": None, "secret": False}
    settings |= {"mirror": "http://host:8000/a@main", "password": []}
    assert shareable(settings) == settings


@settings(max_examples=20)
@given(st.lists(st.sampled_from([dict, list]), max_size=5), st.text("ab$ :", min_size=1))
def test_a_password_is_found_at_any_depth(nesting, password):
    values = {"password": f"x{password}"}
    for kind in nesting:
        values = {"inner": values} if kind is dict else [1, values]
    assert shareable({"kept": 1, "outer": values}) == {"kept": 1}
    assert next(credentials_in(values))[-1] == "password"


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A committed study, without a copy of the package."""
    checkout = Checkout.fresh(tmp_path)
    monkeypatch.chdir(tmp_path)
    return checkout


def plant(study):
    """An uncommitted arm, among files that hold a secret."""
    Path(study.path, "schemes").mkdir()
    files = {"schemes/mine.py": SCHEME, "schemes/helper.py": "nothing = None\n"}
    private = ("schemes/.env", "schemes/judge.json", "config/notes.txt", "src/turncredit/own.py")
    for name, text in (files | dict.fromkeys(private, f"# {PLANTED}\n")).items():
        Path(study.path, name).write_text(text)
    for name in ("Makefile", "config/scales/gpu24.yaml", ".dvc/config"):  # which git tracks
        with Path(study.path, name).open("a") as stream:
            stream.write(f"# {PLANTED}\n")


def stored_diff():
    plan = plan_study({"scale": "smoke"})
    git = store_checkout(plan.data, plan.artifacts("tables"))
    return git, git["changes"] and Path(git["changes"], DIFF_FILE).read_text()


@needs_git
def test_only_changes_that_a_key_covers_are_stored_and_they_apply(study):
    plant(study)
    assert stored_diff()[0]["changes"] is None

    study.edit("config/arms.yaml", "\nbinary:", "\nmine: {scheme: schemes/mine.py}\nbinary:")
    git, diff = stored_diff()
    assert sorted(files_in(diff)) == ["config/arms.yaml", "schemes/helper.py", "schemes/mine.py"]
    assert not git["diff_truncated"]

    study.edit("config/arms.yaml", "mine.py}", "mine.py, files: schemes}")
    study.edit("schemes/helper.py", "None", f'None\nAPI_KEY = "{PLANTED}"')
    git, diff = stored_diff()
    assert sorted(files_in(diff)) == ["config/arms.yaml", "schemes/mine.py"]
    assert git["diff_truncated"]
    assert all(f"stored: 'schemes/{name}'" in diff for name in (".env", "judge.json", "helper.py"))
    assert not any(PLANTED.encode() in file for file in contents(Path("data")).values())
    study.git("apply", "--check", "--reverse", f"{git['changes']}/{DIFF_FILE}")


@needs_git
def test_changed_measures_make_a_run_dirty_and_the_diff_still_applies(study):
    measures = "config/public_logs/retail.parquet"
    change_one_byte(Path(measures))
    study.edit("config/config.yaml", "bootstrap_draws: 20000", "bootstrap_draws: 20001")
    git, diff = stored_diff()
    assert (files_in(diff), git["diff_truncated"]) == (["config/config.yaml"], True)
    assert f"not stored: {measures!r}" in diff
    study.git("apply", "--check", "--reverse", f"{git['changes']}/{DIFF_FILE}")


def earlier_diff():
    changes = Artifact(Path("data/smoke/changes/diff"), "changes", {"digest": "0"}, {})
    Store({"device": "cpu"}).create(changes, lambda out: (out / DIFF_FILE).write_text(OLD_DIFF))
    return {"commit": "0" * 40, "diff_truncated": False, "changes": str(changes.path)}


@pytest.mark.parametrize(
    ("overrides", "git", "shown"),
    [
        ({}, earlier_diff, "the text of schemes/.env, in data/smoke/changes/diff-"),
        ({}, lambda: {"diff": OLD_DIFF}, "the text of schemes/.env, in data/smoke/old-"),
        (vllm("--api-key", PLANTED), dict, "a credential in --config.vllm.arguments, in data/"),
    ],
)
def test_a_snapshot_asks_about_what_an_earlier_release_stored(
    tmp_path, monkeypatch, capsys, overrides, git, shown
):
    monkeypatch.chdir(tmp_path)
    store = Store({"device": "cpu", "overrides": overrides}, git())
    store.create(Artifact(Path("data/smoke/old"), "stage", {}, {}), lambda out: None)
    for answer in ("", "\n", "no\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        with pytest.raises(InputError, match="no snapshot was taken"), taking_snapshot([]):
            pass
    printed = capsys.readouterr().out
    assert (shown in printed, PLANTED in printed) == (True, False)
    assert os.listdir() == ["data"]  # noqa: PTH208


def test_an_audit_prints_an_earlier_releases_diff_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for git in (earlier_diff(), {"commit": "0" * 40, "diff": OLD_DIFF}):
        named = checkout_of({"git": git}, tmp_path)["diff"]
        assert ("schemes/.env" in named, PLANTED in named) == (True, False)
        assert checkout_of({"git": git}, tmp_path, in_full=True)["diff"] == OLD_DIFF


@needs_git
@pytest.mark.slow
def test_a_run_among_secrets_pushes_none_and_is_no_reference_while_dirty(rerun, tmp_path):
    plant(rerun)
    rerun.dvc("remote", "add", "--default", "--local", "shelf", str(tmp_path / "remote"))
    for setting in (
        f"arguments: [--api-key, {PLANTED}]",
        f"server: 'http://a:{PLANTED}@127.0.0.1'",
    ):
        output = rerun.snakemake(TABLE, settings=[f"vllm={{{setting}}}"], status=2)
        assert ("holds a credential" in output, PLANTED in output) == (True, False)
    rerun.edit("config/config.yaml", "bootstrap_draws: 20000", "bootstrap_draws: 20001")
    rerun.edit("config/claims.yaml", "predicts: positive", "predicts: negative")
    assert "files pushed" in rerun.snakemake("snapshot")
    assert "Diff 2" in (printed := rerun.turncredit("audit", TABLE, "--full"))
    assert PLANTED not in printed
    kept = [rerun.path / name for name in ("data", "logs", "results", ".snakemake", ".dvc/cache")]
    for folder in (*kept, tmp_path / "remote"):
        files = contents(folder)
        assert files
        assert [name for name, content in files.items() if PLANTED.encode() in content] == []

    refusal = rerun.snakemake("reference", status=1)
    assert "1 artifact of this run had uncommitted changes" in refusal
    assert "turncredit discard data/smoke/tables/tables-" in refusal
    assert not (rerun.path / "results/reference").exists()
