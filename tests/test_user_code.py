"""A user's files: what their keys cover, and what is said when they are at fault."""

import os
import sys
from pathlib import Path

import pytest
from checkout import edit
from planning import plan_study
from samples import episode_with

from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.own import OwnBenchmark
from turncredit.benchmarks.transcript import replay
from turncredit.credit.assign import CreditRule, assign_credit
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, write_episodes
from turncredit.errors import InputError
from turncredit.stages import credit as credit_stage
from turncredit.stages.context import StageContext
from turncredit.store.keys import user_key
from turncredit.user_code import load_keyed, read_sources

SCHEME = """
import judge_prompts

SCALE, UNUSED = 2, 3
POWER = 1

def _judge(episode):
    return [SCALE] * len(episode.turns)

def annotate(batch):
    return [_judge(episode) for episode in batch.episodes]

def credit(group, extra=0):
    return [a * note**POWER for a, note in zip(group.advantages, group.annotations)]
"""


@pytest.fixture
def study(config, monkeypatch):
    monkeypatch.chdir(config.parent)
    Path("mine.py").write_text(SCHEME)
    Path("judge_prompts.py").write_text("PROMPT = 'a'")
    Path("weights.txt").write_text("1")
    edit(config / "arms.yaml", "\nbinary", "\nmine: {scheme: mine.py, files: weights.txt}\nbinary")

    def keys(**overrides):
        plan = plan_study({"scale": "smoke", "only": "retail", **overrides})
        made = plan.target("trial").inputs
        credit = made["credit/trial/mine/1"]
        return {
            "rollouts": credit.inputs["rollouts"].key,
            "annotate": credit.inputs["annotations"].key,
            "credit": credit.key,
            "control": made["train/trial/mine-shuffled/1"].key,
            "uniform": made["evaluate/trial/uniform/1"].key,
        }

    return keys


_unedited_keys = {}


@pytest.fixture
def before(study):
    """The keys of the unedited study, which are the same in every folder."""
    if not _unedited_keys:
        _unedited_keys.update(study())
    return _unedited_keys


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("mine.py", "POWER = 1", "POWER = 1  # a note", ""),
        ("mine.py", "POWER = 1", "POWER = 2", "credit control"),
        ("mine.py", "a * note", "-a * note", "credit control"),
        ("config/arms.yaml", "mine.py,", "mine.py, options: {extra: 1},", "credit control"),
        ("config/arms.yaml", "mine.py,", "mine.py, shuffle: within_type,", "control"),
        ("mine.py", "= 2, 3", "= 4, 3", "annotate credit control"),
        ("mine.py", "[SCALE]", "[-SCALE]", "annotate credit control"),
        ("judge_prompts.py", "'a'", "'b'", "annotate credit control"),
        ("weights.txt", "1", "22", "annotate credit control"),
    ],
)
def test_an_edit_changes_just_the_keys_that_rest_on_it(study, before, file, old, new, changed):
    edit(Path(file), old, new)
    assert [name for name, key in study().items() if key != before[name]] == changed.split()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("config/arms.yaml", "mine.py", "mnie.py", "arms.yaml: mine.scheme: no file mnie.py"),
        ("config/arms.yaml", "mine.py,", "mine.py, options: {extr: 1},", "did you mean 'extra'"),
        ("config/arms.yaml", "weights.txt", "lost.txt", "lost.txt: no such file"),
        ("mine.py", "def credit", "def weights", "mine.py defines no function credit"),
        ("mine.py", "POWER = 1", "POWER = ", "mine.py: line 5: invalid syntax"),
    ],
)
def test_a_faulty_arm_stops_the_plan(study, file, old, new, message):
    edit(Path(file), old, new)
    with pytest.raises(InputError, match=message):
        study()


def test_the_confirming_run_may_share_neither_seeds_nor_tasks_with_the_trial(study):
    def obstacle(**changes):
        overrides = {"scale": "smoke", "only": "retail", "beyond": {"confirmation": changes}}
        try:
            plan_study(overrides).target("leaderboard")
        except InputError as error:
            return str(error)

    assert obstacle() is None
    assert "the trial has [2]" in obstacle(seeds=[2, 9])
    assert "later tasks" in obstacle(held_out_set=0)
    assert "later tasks" in obstacle(evaluation={"tasks": 4})
    assert "could share tasks" in obstacle(tasks={"seed": 5})


@pytest.mark.parametrize(("scale", "avoided"), [("paper", 1), ("laptop", 0)])
def test_a_trial_does_not_train_on_the_confirming_tasks(study, scale, avoided):
    """Generated training tasks never meet held-out ones, so there Table 2's batches serve."""
    made = plan_study({"scale": scale}).target("trial").inputs
    assert (
        next(a for a in made.values() if a.rule == "credit")
        .inputs["rollouts"]
        .settings["held_out_set"]
        == avoided
    )


def test_a_key_ignores_bytecode_and_the_spelling_of_a_number(study):
    Path("data/__pycache__").mkdir(parents=True)
    edit(Path("config/arms.yaml"), "weights.txt", "data, options: {extra: 0.1}")
    before = study()
    Path("data/__pycache__/helper.pyc").touch()
    edit(Path("config/arms.yaml"), "extra: 0.1", "extra: 1e-1")
    assert study() == before


def credit_by_stage(folder, setup, draw, *controls):
    file = folder / "drawing.py"
    (folder / "tally.py").write_text("import itertools\ncalls = itertools.count()")
    file.write_text(
        f"import numpy as np, tally\n{setup}\n"
        f"def credit(group): return [{draw} for _ in group.episodes]"
    )
    write_episodes([episode_with([0, 0, 1], replicate=i) for i in range(4)], folder / EPISODES_FILE)
    rule = {"reward": "support", "scheme": str(file), "no_progress": "spread", "controls": controls}
    settings = credit_stage.CreditSettings(seed=1, rule=rule, **user_key(str(file), [])[0])
    credit_stage.credit(settings, StageContext({"rollouts": folder}, folder), folder)
    return [sorted(credit.turn_advantages) for credit in read_credit(folder / CREDIT_FILE)]


@pytest.mark.parametrize(
    ("setup", "draw"),
    [
        ("rng = np.random.default_rng(0)", "rng.random(3)"),
        ("weights = np.random.rand(3)", "weights"),
        ("", "np.arange(3) + next(tally.calls)"),
    ],
)
def test_a_shuffle_permutes_the_values_of_a_scheme_that_keeps_state(
    tmp_path, monkeypatch, setup, draw
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "tally", raising=False)
    own = credit_by_stage(tmp_path, setup, draw)
    assert credit_by_stage(tmp_path, setup, draw, "shuffle") == own
    with pytest.raises(InputError, match="a second run gave other advantages for seed"):
        credit_by_stage(tmp_path, setup, "np.random.default_rng().random(3)")


@pytest.fixture
def weigh(tmp_path, monkeypatch):
    """Loads a scheme with this code, and gives the function that runs it on one episode."""
    (tmp_path / "study/schemes").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "study")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for name in ("lib/w.py", "schemes/w.py", "../away/w.py", "schemes/a/b/__init__.py"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("W = 1")
    Path("lib/w.txt").write_text("1")

    def load(code, files=()):
        head = "import importlib, os, runpy, subprocess, sys\nimport numpy as np\n"
        body = "".join(f"    {line}\n" for line in [*code.split("\n"), "return [[float(W)]]"])
        Path("schemes/s.py").write_text(f"{head}def credit(group):\n{body}")
        scheme = load_keyed("schemes/s.py", **user_key("schemes/s.py", files)[0])
        rule = CreditRule("support", "", "spread")
        return lambda: assign_credit([episode_with([1])], rule, scheme)[0].turn_advantages[0]

    return load


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("sys.path.insert(0, '.')\nfrom schemes import w\nW = w.W", "schemes/w.py"),
        ("W = __import__('w').W", "schemes/w.py"),
        ("sys.path.insert(0, 'lib')\nW = importlib.import_module('w').W", "lib/w.py"),
        ("sys.path.insert(0, '../away')\nfrom w import W", "../away/w.py"),
        ("W = runpy.run_path('lib/w.py')['W']", "lib/w.py"),
        ("W = np.loadtxt('lib/w.txt')", "lib/w.txt"),
        ("try: W = open('lib/w.txt').read()\nexcept Exception: W = 0", "lib/w.txt"),
        ("W = subprocess.check_output(['cat', 'lib/w.txt'])", "lib/w.txt"),
    ],
)
def test_a_file_is_refused_by_name_until_it_is_keyed_and_then_edits_tell(weigh, code, file):
    assert weigh(code, [file])() == 1
    with pytest.raises(InputError, match=f"s.py: it reads .*{file.lstrip('.')}, which is not in"):
        weigh(code)()  # although it has just been imported
    before, path = Path(file).stat(), Path(file)
    edit(path, "1", "2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))  # so its bytecode seems current
    assert weigh(code, [file])() == 2
    run = weigh(code, [file])
    edit(path, "2", "30")
    with pytest.raises(InputError, match=f"{path.name}: edited while it was in use"):
        run()


def test_only_a_keyed_folder_may_be_listed(weigh):
    code = "W = len(os.listdir('lib'))"
    with pytest.raises(InputError, match="it lists lib, which is not in its key"):
        weigh(code, ["lib/w.py", "lib/w.txt"])()
    assert weigh(code, ["lib"])() == 2


def test_a_scheme_may_log_and_use_libraries_and_files_of_its_own_making(weigh):
    Path("debug.log").write_text("")
    code = """import tempfile, importlib.metadata, mimetypes, a.b.c
print(importlib.metadata.version('numpy'), mimetypes.init(), file=open('debug.log', 'a'))
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + '/w.npy', 5)
    W = np.load(folder + '/w.npy')"""
    Path("schemes/a/__init__.py").touch()
    Path("schemes/a/b/c.py").touch()
    assert weigh(code)() == 5


@pytest.mark.parametrize(
    ("code", "file", "old", "new"),
    [
        ('"Be fair."\nPROMPT = __doc__', "s.py", "fair", "kind"),
        ("def f(): return 1\ndef annotate(batch): return globals()['f']()", "s.py", "1", "2"),
        ("def annotate(batch): return read_table('t.parquet')", "t.parquet", "1", "22"),
    ],
)
def test_a_key_covers_what_no_import_shows(tmp_path, monkeypatch, code, file, old, new):
    monkeypatch.chdir(tmp_path)
    Path("s.py").write_text(code)
    Path("t.parquet").write_text("1")
    before = user_key("s.py", [], only="annotate")
    edit(Path(file), old, new)
    assert user_key("s.py", [], only="annotate") != before


def test_a_benchmark_is_held_to_its_files_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("b.py").write_text("def tasks(): return open('ids.txt').read().split()")
    Path("ids.txt").write_text("x y")
    with pytest.raises(InputError, match=r"b\.py: it reads ids\.txt"):
        OwnBenchmark("./b.py", **user_key("b.py", [])[0]).task_facts()
    keyed = user_key("b.py", ["ids.txt"])[0]
    assert list(OwnBenchmark("b.py", **keyed).task_facts()) == ["x", "y"]
    Path("ids.txt").write_text("x z")
    with pytest.raises(InputError, match=r"ids\.txt: edited since this run was planned"):
        OwnBenchmark("b.py", **keyed)


def loaded(folder, text, encoding="utf-8"):
    (file := folder / "my scheme.py").write_bytes(text.encode(encoding))
    return load_keyed(str(file), read_sources(str(file)).digests)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[1 / e.support] * 2", r"line 2: ZeroDivisionError: .*task task, replicate 5\)"),
        ("[1 / t.progress for t in e.turns]", r"line 2: ZeroDivisionError: .*replicate 5\)"),
        ("[e.support or float('nan')] * 2", "replicate 5, but got nan"),
        ("[1] * (2 + e.replicate)", r"2 finite advantages .*replicate 5, but got the shape \(7,\)"),
        ("'many'", "replicate 0, but got 'many'"),
        ("exit()", "line 2: SystemExit"),
    ],
)
def test_a_fault_names_the_file_and_the_episode(tmp_path, value, message):
    text = f"def credit(group):\r\n\treturn [{value} for e in group.episodes]"
    episodes = [episode_with([1, 1]), episode_with([0, 0], replicate=5)]
    with pytest.raises(InputError, match=f"my scheme.py: .*{message}"):
        assign_credit(
            episodes, CreditRule("support", "", "spread"), loaded(tmp_path, text, "utf-8-sig")
        )


def test_a_helper_that_a_library_hides_is_refused(tmp_path):
    (tmp_path / "json.py").write_text("")
    with pytest.raises(InputError, match=r"json\.py: hidden by another module"):
        loaded(tmp_path, "import json")


LOCK = """
from turncredit.environment import Environment, ToolError

class Lock(Environment):
    tools = [{"name": "turn", "parameters": {"type": "object", "required": ["by"]}}]
    writes, angle = ["turn"], 0

    def reply(self, speech):
        return "Open it." if speech is None else None

    def call(self, tool, arguments):
        if arguments["by"] < 0:
            raise ToolError("it turns one way")
        self.angle += arguments["by"]
        return {"angle": self.angle}

    def progress(self):
        return self.angle / 4

def start(task_id):
    return Lock()
"""


def test_a_users_environment_is_scored_and_its_faults_are_named(tmp_path):
    (file := tmp_path / "lock.py").write_text(LOCK)
    benchmark = OwnBenchmark(str(file), read_sources(str(file)).digests)

    def play(*calls):
        steps = [*(Step([Action(*made)]) for made in calls), Step(speech="Done.")]
        return replay(benchmark.environment("a"), "a", steps)

    episode = play(
        ("turn", {"by": 1}), ("turn", {"by": -1}), ("turn", {}), ("kick", {}), ("turn", {"by": 3})
    )
    assert [call.error for call in episode.calls] == [False, True, True, True, False]
    assert episode.calls[0].result == '{"angle": 1}'
    assert (episode.progress_deltas.tolist(), episode.success) == ([0.25, 0, 0, 0, 0.75, 0], True)
    with pytest.raises(InputError, match=r"lock.py: .*from 0 to 1, but is 2.0 \(task a\)"):
        play(("turn", {"by": 8}))
    with pytest.raises(InputError, match=r"lock.py: line 12: TypeError"):
        play(("turn", {"by": "far"}))
