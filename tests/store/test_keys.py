"""What an edit does to the keys of a plan."""

import ast
import shutil
from functools import cache
from pathlib import Path
from unittest.mock import patch

import pytest
from checkout import ARMS, ROOT, Checkout, cut_to_retail, edit
from planning import plan_study

from turncredit.store import keys
from turncredit.store.keys import code_digests

LIST_PLAN = f"""
import sys
sys.path.append({str(ROOT / "tests/helpers")!r})
from planning import plan_study
print(*(a.path for a in plan_study({{"only": "retail"}}).artifacts("tables")))
"""


def planned():
    artifacts = plan_study({"only": "retail"}).artifacts("tables")
    return {artifact.path.as_posix() for artifact in artifacts}


@pytest.fixture(scope="module")
def unedited(tmp_path_factory):
    """From another folder and another process."""
    checkout = Checkout.fresh(tmp_path_factory.mktemp("elsewhere"))
    shutil.rmtree(checkout.path / ".git", ignore_errors=True)  # tables are told what is committed
    return set(checkout.python("-c", LIST_PLAN).split())


@pytest.fixture
def after(config, monkeypatch):
    """The keys after an edit. A module is edited as the planner reads it, and not on disk."""
    monkeypatch.chdir(config.parent)
    cut_to_retail(config)

    def keys_after(file, old, new):
        if not file.startswith("src/"):
            edit(Path(file), old, new)
            return planned()
        edit(edited := Path(shutil.copy(ROOT / file, "edited.py")), old, new)
        locate = keys._locate
        module = file.removeprefix("src/").removesuffix(".py").replace("/", ".")
        with patch.object(keys, "_locate", lambda m, r: edited if m == module else locate(m, r)):
            own = keys._inspect.__wrapped__(module, keys.SOURCE_ROOT)
        usual = keys._inspect
        monkeypatch.setattr(
            keys, "_inspect", lambda m, root: own if m == module else usual(m, root)
        )
        monkeypatch.setattr(keys, "_code", cache(keys._code.__wrapped__))
        return planned()

    return keys_after


def of_arms(rules, arms):
    return {f"{rule}/{arm}" for rule in rules.split() for arm in arms} | {"tables"}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("config/config.yaml", "device: cpu", "device: cuda", set()),
        ("config/config.yaml", "job_cores: 1", "job_cores: 5", set()),
        ("config/config.yaml", "1.0e-3", "0.001", set()),
        ("config/arms.yaml", "scheme: per_turn}", "scheme: per_turn, lr_scale: 1}", set()),
        ("src/turncredit/training/loss.py", '"""The GRPO', '# Note.\n"""A', set()),
        ("src/turncredit/errors.py", "the disk is full", "no room is left", set()),
        ("src/turncredit/store/record.py", ": missing", ": lost", set()),
        ("src/turncredit/policies/loading.py", "finds no CUDA", "sees no CUDA", set()),
        ("src/turncredit/policies/torch_engine.py", "are not finite", "overflowed", set()),
        ("src/turncredit/benchmarks/compact.py", "is less than", "is below", set()),
        ("src/turncredit/stages/sample.py", "resuming with", "going on from", set()),
        (
            "src/turncredit/benchmarks/bfcl/backends.py",
            "_MAX_DIGITS = 1",
            "_MAX_DIGITS = 2",
            {"public_logs", "tables"},
        ),
        ("config/claims.yaml", "predicts: positive", "predicts: negative", {"tables"}),
        ("src/turncredit/statistics/inference.py", "0.90", "0.80", {"tables"}),
        (
            "config/arms.yaml",
            "shuffle_of: per_turn",
            "shuffle_of: all_turns",
            of_arms("credit train evaluate", ["shuffled"]),
        ),
        (
            "src/turncredit/credit/controls/shuffle.py",
            '"shuffle"',
            '"other"',
            of_arms("credit train evaluate", ["shuffled"]),
        ),
        (
            "src/turncredit/credit/schemes/per_turn.py",
            "min=0",
            "min=0.1",
            of_arms("credit train evaluate", ["per_turn", "shuffled"]),
        ),
        (
            "config/arms.yaml",
            "reward: success",
            "lr_scale: 2, reward: success",
            of_arms("train evaluate", ["binary"]),
        ),
        (
            "src/turncredit/training/loss.py",
            "1 + clip",
            "2 + clip",
            of_arms("train evaluate", ARMS) | {"evaluate/uniform-greedy"},
        ),
        (
            "config/scales/laptop.yaml",
            "tasks: 100",
            "tasks: 99",
            of_arms("evaluate", ["base", "base-greedy", "uniform-greedy", *ARMS])
            | {"first_errors"},
        ),
    ],
    ids=lambda value: Path(value).name if isinstance(value, str) and "/" in value else "",
)
def test_an_edit_changes_exactly_these_keys(unedited, after, file, old, new, expected):
    changed = after(file, old, new) - unedited
    assert {"/".join(Path(path).parts[2:-1]) for path in changed} == expected


def test_words_that_an_agent_is_shown_are_in_its_key(unedited, after):
    changed = after("src/turncredit/benchmarks/tau2/calculator.py", "Invalid exp", "Bad exp")
    assert any("/rollouts/" in path for path in changed - unedited)


def test_another_benchmark_version_changes_every_key(unedited, after):
    assert after("config/config.yaml", '"26.3"', '"26.4"').isdisjoint(unedited)


def test_another_model_changes_every_key_but_those_of_the_references(unedited, after):
    paths = after("config/scales/laptop.yaml", "width: 64", "width: 32")
    kept = {Path(path).name.split("-")[0] for path in paths & unedited}
    assert kept == {"tau2", "retail", "references"}


def test_adding_a_seed_keeps_the_others(unedited, after):
    paths = after("config/scales/laptop.yaml", "2006, 2007]", "2006, 2007, 2008]")
    new = {Path(path).name.split("-")[0] for path in paths - unedited}
    assert new == {"seed2008", "rollouts", "retail", "tables"}  # the last three cover all seeds


def test_digests_follow_every_kind_of_import(tmp_path):
    sources = {
        "__init__": "",
        "a": "import numpy, pkg.b\nfrom . import c\ndef f():\n    from .sub.d import name",
        "b": "from pkg.sub import exported",
        "c": "import pkg.a, beside",
        "../beside": "",
        "sub/__init__": "from ..e import exported",
        "sub/d": "name = 1",
        "e": "exported = 1",
        "unused": "",
    }
    for name, source in sources.items():
        (tmp_path / "pkg" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pkg" / f"{name}.py").write_text(source)
    expected = ["beside", "pkg", "pkg.a", "pkg.b", "pkg.c", "pkg.e", "pkg.sub", "pkg.sub.d"]
    assert list(code_digests(["pkg.a"], tmp_path)) == expected


def test_a_digest_sees_meaning_and_not_layout(tmp_path):
    def digest(source):
        root = tmp_path / str(len(list(tmp_path.iterdir())))
        root.mkdir()
        (root / "m.py").write_text(source)
        return code_digests(["m"], root)["m"]

    assert digest("def f(a,b): return 'x'") == digest(
        'def f(\n a,\n b,\n):\n "Doc."\n return ("x")  # c'
    )
    different = ["x = 0", "x = 0.0", "x = False", "x = None", "x = ''", "x = []", "x = f'{x:1}'"]
    different += [
        "x[1:]",
        "x[:1]",
        "if x:\n a\n b",
        "if x:\n a\nb",
        "from . import a",
        "from .. import a",
    ]
    assert len(set(map(digest, different))) == len(different)


def test_package_files_hold_no_code_that_would_enter_every_key():
    for path in (ROOT / "src").rglob("__init__.py"):
        docstring, *rest = ast.parse(path.read_bytes()).body
        is_public = path.parent.name in ("credit", "density", "statistics", "integrations")
        assert (type(docstring), bool(rest)) == (ast.Expr, is_public), path
    assert not any(".schemes" in module for module in code_digests(["turncredit.credit"]))
