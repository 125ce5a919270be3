"""The stage `training_run`: against a plain loop, after kills, and with each kind of scheme."""

import multiprocessing
import os
import signal
import struct
from collections import defaultdict
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from gradients import relative_error, turn_logprobs
from safetensors.torch import load_file
from tensorboardX.proto.event_pb2 import Event
from whole_runs import files_in, run, run_settings

from turncredit.episodes.storage import read_episodes
from turncredit.policies import loading
from turncredit.settings.arms import Arm
from turncredit.settings.warm_start import ImitationSettings
from turncredit.stages import training_run as stage
from turncredit.stages.context import StageContext
from turncredit.stages.sample import sample_batch
from turncredit.stages.warm_start import warm_start
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.diagnostics import read_diagnostics, read_history, write_diagnostics
from turncredit.user_code import is_user_file
from turncredit.workflow import stage_settings

WEIGHTS = "adapter_model.safetensors"
JUDGED = """
def annotate(batch):
    return [[len(batch.gold_calls(episode.task_id))] for episode in batch.episodes]

def credit(group):
    return [
        [(-1) ** (episode.replicate + turn) * calls[0] for turn in range(len(episode.turns))]
        for episode, calls in zip(group.episodes, group.annotations)
    ]
"""


@pytest.fixture(scope="module")
def inputs(laptop, bfcl_folder, tmp_path_factory):
    """A miniature that has learnt just enough for its rewards to vary."""
    experiment, folder = laptop.experiments["cross_family"], tmp_path_factory.mktemp("miniature")
    brief = {"requests": 100, "steps": 50, "batch_episodes": 16, "error_rate": 0.02}
    settings = ImitationSettings(
        warm_start=experiment.miniature.model_copy(update=brief),
        **stage_settings.demonstrations(experiment),
    )
    warm_start(settings, StageContext({"benchmark": bfcl_folder}, folder), folder)
    return {"benchmark": bfcl_folder, "policy": folder}


@pytest.fixture
def settings(laptop):
    def settings(arm="uniform", temperature=1.6, **changes):
        experiment = laptop.beyond["curves"]
        sampling = experiment.sampling.model_copy(
            update={"max_turns": 5, "temperature": temperature}
        )
        experiment = experiment.model_copy(update={"sampling": sampling})
        arm = laptop.arms[arm] if isinstance(arm, str) else arm
        return run_settings(laptop, experiment, arm, **changes)

    return settings


def scalars_in(folder):
    """Read TensorBoard's records: a length, a checksum, an event, and another checksum."""
    scalars = defaultdict(dict)
    for file in Path(folder).glob("events.out.tfevents.*"):
        content = file.read_bytes()
        while content:
            (length,) = struct.unpack("<Q", content[:8])
            event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
            for value in event.summary.value:
                scalars[value.tag][event.step] = value.simple_value
    return scalars


def plain_run(settings, inputs, folder):
    """GRPO with PEFT and one Adam, as a textbook has it. Only the sampling is the project's."""
    grpo, temperature = settings.train.update, settings.train.temperature
    base, model = (loading.load_policy(inputs["policy"], "cpu", "float32") for _ in range(2))
    model = with_fresh_adapter(model, grpo, settings.train.seed).eval()
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser, logs = torch.optim.Adam(weights, grpo.learning_rate), defaultdict(list)
    for update in range(1, settings.updates + 1):
        model.save_pretrained(folder)
        write_diagnostics({"diverged": False}, folder)
        context = StageContext(inputs, folder / str(update))
        episodes = sample_batch(settings.rollouts_for(update), context, {"a": folder})["a"]
        rewards = np.array([e.training_support for e in episodes]).reshape(2, -1)
        centred = rewards - rewards.mean(axis=1, keepdims=True)
        advantages = (centred / (rewards.std(axis=1, keepdims=True) + 1e-6)).flatten()
        with torch.no_grad():
            old, reference = (
                [turn_logprobs(policy, [e], temperature) for e in episodes]
                for policy in (model, base)
            )
        logs["reward"].append(rewards.mean())
        logs["entropy"].append(-torch.cat([turn for turns in old for turn in turns]).mean().item())
        for _ in range(grpo.epochs):
            loss = 0
            for i, episode in enumerate(episodes):
                for t, now in enumerate(turn_logprobs(model, [episode], temperature)):
                    ratio, to_base = (now - old[i][t]).exp(), (reference[i][t] - now).exp()
                    clipped = ratio.clamp(1 - grpo.ratio_clip, 1 + grpo.ratio_clip)
                    gain = torch.minimum(ratio * advantages[i], clipped * advantages[i])
                    penalty = grpo.kl_coefficient * (to_base - 1 - to_base.log())
                    loss += (penalty - gain).mean() / len(episodes)
            optimiser.zero_grad()
            loss.backward()
            logs["norm"].append(torch.nn.utils.clip_grad_norm_(weights, grpo.gradient_clip).item())
            optimiser.step()
    model.save_pretrained(folder)
    return logs


def test_ten_updates_are_those_of_a_plain_loop(settings, inputs, tmp_path, monkeypatch):
    # At this temperature some batches have no advantage at all, and Adam must still count them.
    chosen, loads = settings(temperature=1, updates=10, evaluate_every=4, kl_coefficient=0.1), []
    monkeypatch.setattr(loading.log, "info", lambda *message: loads.append(message))
    out = run(chosen, inputs, tmp_path)
    assert len(loads) == 1
    history, expected = read_history(out), plain_run(chosen, inputs, tmp_path / "plain")
    assert len(set(expected["reward"])) > 3
    for name in ("reward", "entropy"):
        assert [report[name] for report in history] == pytest.approx(expected[name], rel=1e-3)
    norms = [norm for report in history for norm in report["gradient_norms"]]
    assert norms == pytest.approx(expected["norm"], rel=1e-3)
    start, ours = (load_file(out / name / WEIGHTS) for name in ("update0", "update10"))
    theirs = load_file(tmp_path / "plain" / WEIGHTS)
    for name in start:
        assert relative_error(ours[name] - start[name], theirs[name] - start[name]) < 1e-2

    checkpoints = {f"update{update}" for update in (0, 4, 8, 10)}
    kept = {*checkpoints, "update0-greedy", "update10-greedy", "history.json"}
    assert {path.name for path in out.iterdir()} == kept
    assert [path.name for path in (tmp_path / "scratch/adapters").iterdir()] == ["10"]
    logged = scalars_in(tmp_path / "logs")
    for name in ("reward", "kl", "entropy"):
        by_update = {number: report[name] for number, report in enumerate(history, 1)}
        assert logged[f"train/{name}"] == pytest.approx(by_update)
    assert list(logged["train/gradient_norm"].values()) == pytest.approx(norms[::2])
    assert (list(logged["held_out/support"]), list(logged["greedy/success"])) == (
        [0, 4, 8, 10],
        [0, 10],
    )


def test_a_run_that_is_killed_and_resumed_has_the_same_bytes(settings, inputs, tmp_path):
    chosen = settings("visible_shuffled", updates=6, evaluate_every=2)

    def run_until(owner, name, calls):
        function, counter = getattr(owner, name), count(1)

        def then_die(*arguments):
            result = function(*arguments)
            if next(counter) == calls:
                os.kill(os.getpid(), signal.SIGKILL)
            return result

        setattr(owner, name, then_die)
        run(chosen, inputs, tmp_path / "killed")

    expected = files_in(run(chosen, inputs, tmp_path / "undisturbed"))
    # In the first evaluation, before an update is saved, after one is, and in a later evaluation.
    kills = [(stage, "sample", 1), (stage, "train_step", 2), (stage._Run, "step", 2)]
    for kill in [*kills, (stage, "sample", 2)]:
        process = multiprocessing.get_context("fork").Process(target=run_until, args=kill)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
    assert len(read_history(tmp_path / "killed/scratch/adapters/4")) == 4
    assert files_in(run(chosen, inputs, tmp_path / "killed")) == expected
    assert len({expected[f"update{update}/{WEIGHTS}"] for update in (0, 2, 4, 6)}) == 4


def test_arms_share_their_tasks_and_noise_and_each_update_has_new_ones(
    settings, inputs, tmp_path, monkeypatch
):
    batches, give_credit = [], stage.credit

    def recording(crediting, context, out):
        batches.append(read_episodes(context.inputs["rollouts"] / "episodes.parquet"))
        give_credit(crediting, context, out)

    monkeypatch.setattr(stage, "credit", recording)
    outs = [run(settings(arm), inputs, tmp_path / arm) for arm in ("uniform", "visible_shuffled")]
    first, second = ([{(e.task_id, e.seed) for e in b} for b in batches[i : i + 2]] for i in (0, 2))
    assert batches[0] == batches[2]
    assert first == second
    assert len({part for batch in first for pair in batch for part in pair}) == 2 * (2 + 1)
    assert len({files_in(out)[f"update2/{WEIGHTS}"] for out in outs}) == 2


@pytest.mark.parametrize("scheme", ["gae", "judged.py"])
def test_a_scheme_with_annotations_is_trained(settings, inputs, tmp_path, monkeypatch, scheme):
    monkeypatch.chdir(tmp_path)
    if is_user_file(scheme):
        Path(scheme).write_text(JUDGED)
    chosen = settings(Arm("support", scheme))
    assert chosen.annotate is not None
    history = read_history(run(chosen, inputs, tmp_path))
    assert all(min(report["gradient_norms"]) > 0 for report in history)
    assert max(report["sampler_gap_max"] for report in history) < 1e-3  # so it was on-policy


@pytest.mark.parametrize("epochs", [1, 2])
def test_a_run_ends_at_an_update_that_diverges(settings, inputs, tmp_path, epochs):
    chosen = settings(updates=3, evaluate_every=2, learning_rate=1e30, epochs=epochs)
    out = run(chosen, inputs, tmp_path)
    assert [report["diverged"] for report in read_history(out)] == [True]
    episodes = {
        name: len(read_episodes(out / name / "episodes.parquet")) for name in chosen.evaluations
    }
    assert {name for name in episodes if episodes[name]} == {"update0", "update0-greedy"}
    assert read_diagnostics(out / "update3")["diverged"]
    assert not (out / "update3" / WEIGHTS).exists()
