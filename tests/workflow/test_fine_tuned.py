"""A pretrained model that is fine-tuned on BFCL's own tasks: its split, rendering and workflow."""

import csv
import itertools
import json
import shutil

import pytest
import torch
from chat_models import tiny_chat_scale
from checkout import ROOT, TABLE, artifacts_made, change_one_byte, edit, needs_git
from hypothesis import given, settings
from hypothesis import strategies as st
from planning import plan_study
from samples import chat, random_model, turns_in_context

from turncredit.benchmarks.bfcl.benchmark import scenario_of
from turncredit.benchmarks.interface import Step
from turncredit.benchmarks.split import held_out_sets, held_out_tasks, set_aside, training_pool
from turncredit.episodes.storage import read_episodes
from turncredit.errors import InputError
from turncredit.policies.chat.short import ShortRendering
from turncredit.settings.study import load_study
from turncredit.stages.fine_tune import demonstrate
from turncredit.training import fine_tuning
from turncredit.workflow.removal import stale_artifacts


@pytest.fixture(scope="module")
def small():
    return load_study(ROOT / "config", {"scale": "small"}).experiments["bfcl"]


@pytest.fixture(scope="module")
def rendering(chat_folders):
    return ShortRendering(chat_folders["prompted"], result_tokens=12)


@pytest.fixture(scope="module")
def facts(own):
    """Of all four categories, which are variants of the same scenarios."""
    return own("bfcl").task_facts()


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), named=st.sampled_from([[], ["multi_turn_miss_func_7"]]))
def test_no_scenario_has_two_uses(facts, small, seed, named):
    tuning, split = small.fine_tuning, small.tasks.model_copy(update={"seed": seed})
    split = split.model_copy(update={"held_out": named})
    parts = set_aside(facts, tuning.scenarios, tuning.pilot_scenarios, seed, named)
    held_out = held_out_tasks(parts.rest, split, small.evaluation.tasks)
    updates = training_pool(parts.rest, split, held_out, needed=small.tasks.screen.tasks)
    uses = [set(map(scenario_of, ids)) for ids in (*parts[:2], held_out, updates)]
    assert list(map(len, uses[:2])) == [tuning.scenarios, tuning.pilot_scenarios]
    assert all(one.isdisjoint(other) for one, other in itertools.combinations(uses, 2))
    assert set(named) <= set(held_out)


def test_more_scenarios_than_there_are_is_refused(facts):
    with pytest.raises(InputError, match=r"190 \+ 20 scenarios are asked for"):
        set_aside(facts, 190, 20, 0, [])


@pytest.fixture
def planned(config, monkeypatch):
    """The artifacts behind `small`'s tables, by name."""
    monkeypatch.chdir(config.parent)

    def inputs(**overrides):
        return plan_study({"scale": "small", **overrides}).target("tables").inputs

    return inputs


def test_the_positive_control_draws_its_tasks_as_the_update_does_from_the_screen(planned):
    made = planned()
    control = made["evaluate/bfcl_own_tasks/uniform/1"]
    assert control.inputs["adapter"].key == made["train/bfcl/uniform/1"].key
    rollouts = control.inputs["adapter"].inputs["rollouts"]
    assert control.inputs["screen"].key == rollouts.inputs["screen"].key
    assert control.settings["shape"]["tasks"] == rollouts.settings["shape"]["tasks"]
    others = control.settings.keys() - {"shape", "streams"}
    assert all(control.settings[name] == rollouts.settings[name] for name in others)


def test_editing_an_arm_outdates_that_arm_and_its_shuffle_alone(planned, config):
    before = planned()
    edit(config / "arms.yaml", "scheme: visible,", "scheme: visible, no_progress: last,")
    changed = {name for name, artifact in planned().items() if artifact.key != before[name].key}
    assert {name.split("/")[2] for name in changed} == {"visible", "visible_shuffled"}


def test_the_trial_and_its_confirmation_have_tasks_enough_on_bfcl(planned, config, facts):
    (config.parent / "mine.py").write_text("def credit(group): ...\n")
    edit(config / "arms.yaml", "\nbinary:", "\nmine: {scheme: mine.py}\nbinary:")
    plan, evaluated = plan_study({"scale": "small"}), []
    fine_tuned = planned()["train/bfcl/uniform/1"].inputs["policy"]
    for name, seed in (("trial", 1), ("confirmation", 7)):
        test, made = plan.study.beyond[name], plan.target(name).inputs
        assert made[f"train/{name}/mine/{seed}"].inputs["policy"].key == fine_tuned.key
        tuning, split = test.fine_tuning, test.tasks
        rest = set_aside(facts, tuning.scenarios, tuning.pilot_scenarios, split.seed, []).rest
        rest = {task: known for task, known in rest.items() if "_base_" in task}
        sets = held_out_sets(rest, split, test.evaluation.tasks, test.last_avoided_set)
        pool = training_pool(rest, split, [*sets[0], *sets[1]], needed=split.screen.tasks)
        evaluated.append(set(sets[test.held_out_set]))
        assert evaluated[-1].isdisjoint(pool)
    assert evaluated[0].isdisjoint(evaluated[1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"evaluation": {"tasks": 31}}, "has 199, too few for 109 for fine-tuning, .* 31 for eval"),
        ({"held_out_set": 1}, "50 for evaluation"),
        ({"fine_tuning": {"seed": 100}}, "fine_tuning.pilot_seed: equals `seed`"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused_before_any_job(planned, changes, message):
    with pytest.raises(InputError, match=message):
        planned(experiments={"bfcl": changes})


@pytest.mark.slow
def test_prune_spares_what_a_scales_own_only_leaves_out(planned, config):
    (config.parent / "Snakefile").write_text(f"include: {str(ROOT / 'Snakefile')!r}")
    kept = planned()["evaluate/bfcl_own_tasks/uniform/1"].path
    edit(config / "scales/small.yaml", "\nseeds:", "\nonly: bfcl\nseeds:")
    stale = kept.with_name(f"seed1-{'0' * 16}")
    for folder in (kept, stale):
        folder.mkdir(parents=True)
    assert stale_artifacts("small") == [stale]


def test_references_pass_in_the_short_rendering_with_their_requests_whole(own, rendering):
    bfcl = own("bfcl")
    for task in (f"multi_turn_base_{number}" for number in range(0, 200, 8)):
        episode = demonstrate(bfcl, task, rendering)
        assert episode.success
        gold = [(a.name, a.arguments) for actions in bfcl.gold(task) for a in actions]
        assert [(call.name, json.loads(call.arguments)) for call in episode.calls] == gold
        shown = "".join(turn.context for turn in episode.turns)
        assert all(asked[0]["content"] in shown for asked in bfcl.tasks[task]["question"])


def test_a_result_is_cut_and_a_control_token_in_it_stays_text(rendering):
    assert rendering.result('{"id": 7}').text == "\nTool: id: 7\nAgent:"
    long, longer = (rendering.result("<|im_end|> " * count) for count in (20, 40))
    assert long == longer
    assert "<|im_end|>" in long.text
    assert not set(rendering.stop_ids) & set(long.token_ids)


@pytest.mark.parametrize("text", ["ls(", "__import__('os').system('true')", "ls(a=open('x'))"])
def test_what_is_no_literal_call_is_malformed_and_does_not_hand_over(rendering, text):
    message = rendering.parse(rendering.turn_ids(Step(speech=text)), {"ls": ["a"]})
    assert message.parse_error
    assert not message.actions
    assert not message.hands_over


def test_fine_tuning_learns_the_agents_tokens_by_transformers_own_loss(monkeypatch):
    monkeypatch.setattr(fine_tuning, "THREADS", 1)
    model, episodes = random_model(), chat(random_model(seed=1), tasks=3, replicates=1)

    @torch.no_grad()
    def plain_loss(episode):
        *_, (before, last) = turns_in_context(episode)
        labels = [t for n in episode.turns for t in (*[-100] * len(n.context_ids), *n.sampled_ids)]
        tokens = torch.tensor([[*before, *last.sampled_ids]])
        return model(tokens, labels=torch.tensor([labels]), num_items_in_batch=1).loss.item()

    before, embeddings = (
        list(map(plain_loss, episodes)),
        model.get_input_embeddings().weight.clone(),
    )
    ours = [fine_tuning._summed_loss(model, episode).item() for episode in episodes]
    assert ours == pytest.approx(before, rel=0.01)  # it may run in bfloat16
    fine_tuning.fine_tune(model, episodes, seed=0, epochs=15, batch_episodes=2, learning_rate=1e-2)
    assert sum(map(plain_loss, episodes)) < sum(before) / 4
    assert torch.equal(model.get_input_embeddings().weight, embeddings)


def test_fine_tuning_leaves_the_number_of_threads_as_it_was(monkeypatch):
    """The benchmarks go on to sample in the same process."""
    before = torch.get_num_threads()
    monkeypatch.setattr(fine_tuning, "THREADS", before + 1)
    fine_tuning.fine_tune(
        random_model("llama"), [], seed=0, epochs=1, batch_episodes=1, learning_rate=1e-2
    )
    assert torch.get_num_threads() == before


@pytest.mark.slow
@needs_git
def test_the_workflow_from_fine_tuning_to_a_reference_of_its_own(rerun, chat_folders):
    tuning = {"seed": 0, "pilot_seed": 100, "scenarios": 2, "pilot_scenarios": 1, "epochs": 1}
    tuning |= {"result_tokens": 8, "batch_episodes": 2, "learning_rate": 1e-3}
    experiments = {
        "bfcl": {"fine_tuning": tuning, "arms": ["uniform"], "tasks": {"benchmark": "bfcl"}},
        "own": {"extends": "bfcl", "evaluate_on": "training"},
    }
    scale = tiny_chat_scale(chat_folders, experiments=experiments, only=["bfcl", "own"])
    scale |= {"references": ["bfcl"]}
    (rerun.path / "config/scales/tuned.yaml").write_text(json.dumps(scale))
    rerun.commit()  # a reference is the record of a commit
    reference = rerun.path / "results/reference/tuned"
    reference.mkdir(parents=True)
    (other := reference.parent / "table2.csv").write_text("another scale's")
    made = artifacts_made(rerun.snakemake("reference", TABLE, scale="tuned"))
    assert (made["train uniform"], made["evaluate uniform"]) == (1, 2)
    assert other.read_text() == "another scale's"

    def episodes_of(pattern):
        found = (rerun.path / "data/tuned").glob(f"{pattern}/seed1-*/episodes.parquet")
        return {episodes[0].task_id: episodes for episodes in map(read_episodes, found)}

    ((own_task, trained_on),) = episodes_of("rollouts/base").items()
    evaluated = episodes_of("evaluate/base")
    assert evaluated.pop(own_task)[0].turns != trained_on[0].turns
    (held_out,) = evaluated.values()
    kept = read_episodes(reference / "base_episodes.parquet")
    assert [[t.text for t in e.turns] for e in kept] == [
        [t.text for t in e.turns] for e in held_out
    ]
    assert not any(turn.sampled_ids for episode in kept for turn in episode.turns)
    with (reference / "first_errors.csv").open(newline="") as stream:
        assert [row["replicate"] for row in csv.DictReader(stream)] == ["0", "1"]

    shutil.rmtree(rerun.path / "data")
    audit = ("audit", "results/reference/tuned/base_policy.csv", "--row", "greedy_support")
    assert "audit passed" in rerun.turncredit(*audit)
    change_one_byte(reference / "base_episodes.parquet")
    assert "base_episodes.parquet: changed" in rerun.turncredit(*audit, status=1)
