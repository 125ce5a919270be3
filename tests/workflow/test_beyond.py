"""The targets that go beyond the paper, in the real workflow."""

import json
import shutil

import pytest
import torch
import yaml
from checkout import ROOT, Checkout, artifacts_made, rules_run
from transformers import AutoModelForCausalLM, AutoTokenizer

from turncredit.benchmarks.interface import Action, Step
from turncredit.benchmarks.own import OwnBenchmark
from turncredit.benchmarks.transcript import replay
from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.user_code import read_sources

ON_RETAIL = {
    "trial": {"extends": "retail"},
    "confirmation": {"extends": "retail", "seeds": [4, 5]},
    "leaderboard": {"arms": ["gigpo", "rloo"]},
    "oracle_sweep": {"extends": "retail", "first_seeds": 2, "shares": [0, 1]},
}
PARTS = ("episode_weighting", "coverage", "targeting")


@pytest.fixture
def study(rerun):
    shutil.copytree(ROOT / "examples/schemes", rerun.path / "schemes")
    scale = rerun.path / "config/scales/smoke.yaml"
    scale.write_text(yaml.safe_dump(yaml.safe_load(scale.read_text()) | {"beyond": ON_RETAIL}))
    return rerun


def add_arm(study, line):
    study.edit("config/arms.yaml", "\nbinary", f"\n{line}\nbinary")


def episodes_behind(study, summary, name):
    inputs = json.loads((study.path / f"results/{summary}.record.json").read_text())["inputs"]
    return read_episodes(study.path / inputs[name] / "episodes.parquet")


def test_a_schemes_trial_needs_no_new_rollout(study):
    with pytest.raises(InputError, match="names no scheme file"):
        study.forecast("trial")
    add_arm(study, "mine: {scheme: schemes/surprise.py, optional: true}")
    output = study.snakemake("results/trial.csv")
    arms = ("mine", "mine-all_turns", "mine-shuffled")
    new = {f"{rule} {arm}": 3 for rule in ("credit", "train", "evaluate") for arm in arms}
    assert artifacts_made(output) == new | {"annotate surprise": 3, "trial trial": 1}
    (row,) = study.table("trial.csv")
    assert f"mine: {row['verdict']}." in output
    assert sum(float(row[part]) for part in PARTS) == pytest.approx(float(row["estimate"]))
    assert 1 < float(row["effective_turns"]) < float(row["turns"])
    assert (float(row["budget"]), row["registration"]) == (pytest.approx(1), "exploratory")
    scores = ("results/trial_scores.csv", "--metric", "support", "--json")
    compared = study.turncredit("compare", *scores, "--arm", "mine", "--against", "mine-shuffled")
    assert json.loads(compared)["ci_low"] == pytest.approx(float(row["targeting_low"]))
    audit = study.turncredit("audit", "results/trial.png", "--row", "mine", "--full")
    assert "1 of 1 row equal" in audit
    assert "code schemes/surprise.py" in audit


@pytest.mark.slow
def test_a_scheme_is_confirmed_once_and_joins_the_leaderboard(study):
    add_arm(study, "mine: {scheme: schemes/surprise.py, optional: true}")
    study.turncredit("freeze", "smoke")
    study.commit()
    study.snakemake("results/trial.csv", "results/leaderboard.csv", "results/confirmation.csv")
    ranked = {row["id"]: row for row in study.table("leaderboard.csv")}
    assert {name: (row["track"], bool(row["verdict"])) for name, row in ranked.items()} == {
        **dict.fromkeys(("uniform", "rloo"), ("terminal", False)),
        "per_user_turn": ("turn_rewards", False),
        **dict.fromkeys(("mine", "gigpo"), ("turn_rewards", True)),
    }
    assert ranked["mine"]["quantity"] == "mine - per_user_turn"
    assert "rows equal" in study.turncredit("audit", "results/leaderboard.tex")
    assert ranked["mine"]["registration"] == "registered"
    assert "states_seen_once" in ranked["gigpo"]["diagnostics"]
    assert (ranked["rloo"]["targeting"], ranked["rloo"]["gini"]) == ("0", "0")
    tasks = [
        {
            episode.task_id
            for episode in episodes_behind(study, name, f"evaluate/{name}/mine/{seed}")
        }
        for name, seed in (("trial", 1), ("confirmation", 4))
    ]
    assert len(tasks[0] | tasks[1]) == 20
    replayed = (
        "results/confirmation_scores.csv",
        "--row",
        "support/mine/4/held_out-10",
        "--replay",
    )
    assert "4 episodes" in study.turncredit("audit", *replayed)

    # Once it has met the confirming tasks, no edit of it can be registered on them.
    study.edit("schemes/surprise.py", "power: float = 1.0", "power: float = 2.0")
    assert "existed already: beyond/confirmation/mine" in study.turncredit("freeze", "smoke")
    study.edit("config/arms.yaml", "mine:", "renamed:")
    assert "existed already: beyond/confirmation/renamed" in study.turncredit("freeze", "smoke")
    assert "annotate" not in study.forecast("trial")


@pytest.mark.slow
def test_a_fault_on_the_last_seed_stops_all_training(study):
    add_arm(study, "mine: {scheme: schemes/before_writes.py, reward: ternary, lr_scale: 2}")
    study.edit("schemes/before_writes.py", "split(advantage,", "split(1 / (episode.seed - 3),")
    output = study.snakemake("results/trial.csv", cores=1, status=1)
    assert "error: schemes/before_writes.py: line 12: ZeroDivisionError" in output
    assert "(seed 3, task training3-0, replicate 0)" in output
    assert ("train" in rules_run(output), "Traceback" in output) == (False, False)


@pytest.mark.slow
def test_the_oracle_sweep(study):
    study.snakemake("results/oracle_sweep.csv")
    ids = [row["id"] for row in study.table("oracle_sweep.csv")]
    assert ids[:3] == [f"all_turns/random/{point}" for point in ("0", "1", "crossover")]
    row = "uniform/first/crossover"
    assert "1 of 1 row equal" in study.turncredit("audit", "results/oracle_sweep.csv", "--row", row)


SCHEMES = {
    "decisive": "np.arange(len(e.turns)) == 3",
    "random": "group.rng.random(len(e.turns))",
}


def model_that_knows_its_letters(source, folder):
    """A random chat model, whose head has just one choice to make: a to m, or anything else."""
    model, tokenizer = (
        kind.from_pretrained(source) for kind in (AutoModelForCausalLM, AutoTokenizer)
    )
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    signs = [1 if "a" <= text.strip()[:1].lower() <= "m" else -1 for text in texts]
    head = model.lm_head.weight.data
    head[:] = torch.outer(torch.tensor(signs), head[0] / 2)
    model.save_pretrained(shutil.copytree(source, folder))
    return folder


@pytest.mark.slow
def test_the_test_can_tell_on_a_users_own_benchmark(chat_folders, tmp_path):
    """One known turn decides the reward."""
    study = Checkout.fresh(tmp_path)
    shutil.copytree(ROOT / "examples/environments", tmp_path / "environments")
    for name, weights in SCHEMES.items():
        add_arm(study, f"{name}: {{scheme: {name}_turn.py}}")
        (tmp_path / f"{name}_turn.py").write_text(
            "import numpy as np\nfrom turncredit.credit import split\ndef credit(group):\n"
            f"    return [split(a, {weights}) for e, a in zip(group.episodes, group.advantages)]"
        )
    shutil.copy(ROOT / "examples/interview.yaml", tmp_path / "config/scales")
    folder = model_that_knows_its_letters(chat_folders["prompted"], tmp_path / "agent")
    models = {"agent": {"name": str(folder), "revision": None}}
    settings = [f"models={json.dumps(models)}", "update={learning_rate: 0.005}"]
    study.snakemake("results/trial.csv", scale="interview", settings=settings)
    rows = {row["id"]: row for row in study.table("trial.csv")}
    assert float(rows["decisive"]["targeting_low"]) > 0
    assert rows["decisive"]["verdict"] == "supported"
    assert float(rows["random"]["targeting_low"]) < 0 < float(rows["random"]["targeting_high"])
    assert "in place of" not in rows["decisive"]["setting"]
    explained = study.turncredit("explain", "results/trial.csv", "--row", "decisive", "--json")
    assert json.loads(explained)["deciding_turn"] == 4
    row = study.table("trial_scores.csv")[0]
    one = "/".join(row[column] for column in ("metric", "arm", "seed", "task"))
    assert "graded again" in study.turncredit(
        "audit", "results/trial_scores.csv", "--row", one, "--replay"
    )


@pytest.mark.slow
def test_a_users_benchmark_has_its_own_name_and_says_first_that_nothing_was_earned(
    chat_folders, tmp_path
):
    study = Checkout.fresh(tmp_path)
    shutil.copytree(ROOT / "examples/environments", tmp_path / "environments")
    shutil.copy(ROOT / "examples/interview.yaml", tmp_path / "config/scales")
    models = {"agent": {"name": str(chat_folders["prompted"]), "revision": None}}
    settings = [f"models={json.dumps(models)}", "tasks={benchmark: environments/stockroom.py}"]
    settings += ["seeds=[1]", "references=[]", "sampling={max_episode_tokens: 4096}"]
    settings += [
        f"{batch}={{tasks: 2, episodes_per_task: 2}}" for batch in ("rollouts", "evaluation")
    ]
    output = study.snakemake("results/table2.csv", scale="interview", settings=settings)
    said = [
        "Warning: in interview, every reward was zero",
        "mean/interview/success/uniform",
        "Table 2",
    ]
    assert sorted(said, key=output.index) == said
    assert "in place of" not in output


def test_the_example_with_tools_needs_its_read_and_its_write():
    file = str(ROOT / "examples/environments/stockroom.py")
    benchmark = OwnBenchmark(file, read_sources(file).digests)

    def play(*calls):
        steps = [*(Step([Action(*made)]) for made in calls), Step(speech="Done.")]
        return replay(benchmark.environment("9"), "9", steps)

    shelf = play(("find", {"part": "nut"})).calls[0].result
    orders = [{"shelf": shelf, "count": 2}, {"shelf": shelf, "count": 3}, {"shelf": [], "count": 2}]
    assert [play(("order", order)).support for order in orders] == [1, 0.5, 0]


@pytest.mark.slow
def test_a_built_in_benchmark_takes_only_a_folder(chat_folders, tmp_path):
    study, folder = Checkout.fresh(tmp_path), tmp_path / "src/turncredit/benchmarks/stock"
    folder.mkdir()
    (folder / "__init__.py").touch()
    shutil.copy(ROOT / "examples/environments/stockroom.py", folder / "world.py")
    (folder / "spec.py").write_text(
        "from turncredit.benchmarks.catalogue import Spec\n"
        "SPECS = (Spec('stock', f'{__package__}.tasks', has_references=False),)\n"
    )
    (folder / "tasks.py").write_text(
        "from types import SimpleNamespace\n"
        "from turncredit.benchmarks.interface import TaskFacts\n"
        "from turncredit.benchmarks.own import OwnEpisode\n"
        "from turncredit.benchmarks.stock import world\n"
        "def load(folder, source):\n"
        "    return SimpleNamespace(\n"
        "        task_facts=lambda: {task: TaskFacts(task) for task in world.tasks()},\n"
        "        environment=lambda task: OwnEpisode('stock', task, world.start),\n"
        "    )\n"
    )
    shutil.copy(ROOT / "examples/interview.yaml", tmp_path / "config/scales")
    models = {"agent": {"name": str(chat_folders["prompted"]), "revision": None}}
    settings = [f"models={json.dumps(models)}", "tasks={benchmark: stock}", "seeds=[1]"]
    settings += ["references=[]", "sampling={max_episode_tokens: 4096}", "arms=[uniform]"]
    settings += [f"{b}={{tasks: 2, episodes_per_task: 2}}" for b in ("rollouts", "evaluation")]
    study.snakemake("results/table2.csv", scale="interview", settings=settings)
    assert {row["arm"] for row in study.table("table1.csv")} >= {"base", "uniform"}
