"""A snapshot is whole, or it fails and leaves data.dvc as it was. These run the real DVC."""

import hashlib
import io
import shutil
import sys
from pathlib import Path

import pytest
from checkout import ROOT, Checkout, needs_git

from turncredit.errors import InputError
from turncredit.store.artifact import Artifact
from turncredit.store.dvc import POINTER, object_in
from turncredit.store.making import Store
from turncredit.store.pull import pull_snapshot
from turncredit.store.snapshot import taking_snapshot

pytestmark = [needs_git, pytest.mark.slow]
WEIGHTS = b"weights" * 1000
MD5 = hashlib.md5(WEIGHTS).hexdigest()


def create(name, content, git=None):
    artifact = Artifact(Path("data/smoke", name), "stage", {}, {})
    Store({"device": "cpu"}, git or {}).create(artifact, lambda d: (d / name).write_bytes(content))
    return artifact.path


def snapshot():
    with taking_snapshot([]):
        return POINTER.read_bytes()


@pytest.fixture
def study(tmp_path, monkeypatch):
    checkout = Checkout(tmp_path / "study")
    shutil.copytree(ROOT / ".dvc", checkout.path / ".dvc", ignore=lambda *_: ["cache", "tmp"])
    monkeypatch.chdir(checkout.path)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", checkout.environment["DVC_SITE_CACHE_DIR"])
    checkout.git("init")
    checkout.dvc("remote", "add", "--default", "shelf", "../remote")
    create("first", b"first")
    return checkout


def assert_restores(folder):
    for lost in ("data", ".dvc/cache"):
        shutil.rmtree(lost)
    assert len(pull_snapshot().added) == 2
    assert (folder / "weights").read_bytes() == WEIGHTS


def blocked(file):
    """As on a full disk, nothing can be written there."""
    file.parent.write_text("")
    return file.parent


def cut_short(file):
    """DVC takes a read-only file on trust."""
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(WEIGHTS[:100])
    file.chmod(0o444)
    return file


@pytest.mark.parametrize("fault", [blocked, cut_short])
@pytest.mark.parametrize("store", [".dvc/cache", "../remote"])
def test_a_file_that_was_not_copied_fails_the_snapshot(study, capsys, store, fault):
    before, folder = snapshot(), create("weights", WEIGHTS)
    capsys.readouterr()
    obstacle = fault(object_in(Path(store), MD5))
    with pytest.raises(InputError, match=r"not whole|`dvc .*` failed") as failure:
        snapshot()
    assert (POINTER.read_bytes(), capsys.readouterr().out) == (before, "")
    assert (folder / "weights").read_bytes() == WEIGHTS

    if (store, fault) != (".dvc/cache", cut_short):  # which is mended unasked
        obstacle.unlink()
    for word in str(failure.value).replace(",", " ").split():
        if word.endswith(".dir"):
            Path(store, word).unlink(missing_ok=True)
    assert snapshot() != before
    assert_restores(folder)


def test_a_file_that_dvc_ignores_fails_the_first_snapshot(study):
    create("weights", WEIGHTS)
    Path(".dvcignore").write_text("weights\n")
    with pytest.raises(InputError, match=r"passed over data/smoke/weights-\w+/weights"):
        snapshot()
    assert not POINTER.exists()


def test_a_remote_that_is_named_by_a_url_is_asked_for_each_file(study, tmp_path):
    study.dvc("remote", "add", "--default", "inner", "remote://shelf/inner")
    create("weights", WEIGHTS)
    snapshot()
    object_in(tmp_path / "remote/inner", MD5).unlink()
    with pytest.raises(InputError, match=r"inner has no sound copy of data/smoke/weights-"):
        snapshot()


def test_an_earlier_releases_diff_is_pushed_once_the_user_agrees(study, monkeypatch):
    folder = create("weights", WEIGHTS, {"diff": "diff --git a/notes b/notes\n"})
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    snapshot()
    assert_restores(folder)
