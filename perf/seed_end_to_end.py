"""A whole seed of `small`, made by the workflow's stages, and with TRL and vLLM.

The fine-tuned model, its screen and the seed's credit are made first, and not timed.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from turncredit.pipeline.plan import Plan, plan_study

from perf.case import Measurement
from perf.study import make, make_missing
from perf.vllm_engine import VLLM, require_vllm, vllm_engine
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.policies.loading import load_policy
from turncredit.policies.rollout import play, roll_out
from turncredit.stages.context import StageContext
from turncredit.stages.own_tasks import batch_tasks
from turncredit.store.artifact import Artifact
from turncredit.store.record import record_in
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.diagnostics import read_diagnostics

WORK = (
    "Seed 1 of small, with SmolLM2-135M fine-tuned on BFCL, in float32: sample 24 episodes, make "
    "four arms' updates of two epochs, and evaluate them and the base on 50 episodes each"
)
PEER = (
    "TRL's GRPOTrainer as in `update`, on our batch and advantages. As in TRL, adapters are "
    f"merged for sampling, on {VLLM}. Its start-ups are not timed"
)
UNIT, TARGET = "s", 4.0
_ARMS = ("uniform", "visible", "visible_shuffled", "all_turns")
# TRL's KL penalty weighs tokens otherwise, so only the first epochs' gradients are equal.
AGREE = ("sampled_tokens", "epochs", *(f"gradient_norm_{arm}" for arm in _ARMS))


def ours() -> Measurement:
    plan, batch, updates, evaluations = _seed()
    started = time.perf_counter()
    make(plan, [batch, *updates, *evaluations])
    seconds = time.perf_counter() - started
    sampled = [e for a in (batch, *evaluations) for e in read_episodes(a.path / EPISODES_FILE)]
    norms = [read_diagnostics(update.path)["gradient_norms"] for update in updates]
    updating = sum(record_in(update.path)["seconds"] for update in updates)
    return _measurement(seconds, updating, sampled, norms)


def peer() -> Measurement:
    from perf.update_trl import train_with_trl

    require_vllm()
    _, batch, updates, evaluations = _seed()
    folder, norms, updating = batch.inputs["policy"].path, [], 0.0
    sampled, sampling = _sample([batch, evaluations[0]], folder)
    for update, evaluation in zip(updates, evaluations[1:], strict=True):
        started, told = time.perf_counter(), _settings(update)
        model = with_fresh_adapter(load_policy(folder, "cpu", "float32"), told.update, told.seed)
        credits = read_credit(update.inputs["credit"].path / CREDIT_FILE)
        episodes = read_episodes(batch.path / EPISODES_FILE)
        advantages = [credit.turn_advantages for credit in credits]
        trained = train_with_trl(model, episodes, advantages, told.update, told.temperature)
        norms.append(trained.gradient_norms)
        updating += time.perf_counter() - started
        with TemporaryDirectory() as merged:
            model.merge_and_unload().save_pretrained(merged)
            episodes, seconds = _sample([evaluation], Path(merged))
        sampled, sampling = sampled + episodes, sampling + seconds
    return _measurement(updating + sampling, updating, sampled, norms)


def _seed() -> tuple[Plan, Artifact, list[Artifact], list[Artifact]]:
    """Its batch, its updates, and the evaluations of the base and then of the arms."""
    plan = plan_study({"scale": "small"})
    inputs = plan.target("tables").inputs
    updates = [inputs[f"train/bfcl/{arm}/1"] for arm in _ARMS]
    make_missing(plan, (update.inputs["credit"] for update in updates))
    evaluations = [inputs[f"evaluate/bfcl/{arm}/1"] for arm in ("base", *_ARMS)]
    return plan, updates[0].inputs["rollouts"], updates, evaluations


def _settings(artifact: Artifact) -> Any:
    return artifact.schema.model_validate(artifact.settings)


def _sample(batches: Sequence[Artifact], model: Path) -> tuple[list[Episode], float]:
    """All side by side. It also returns the seconds, without the server's start-up."""
    plays = []
    for artifact in batches:
        told, inputs = _settings(artifact), {name: a.path for name, a in artifact.inputs.items()}
        tasks, limits = batch_tasks(told, StageContext(inputs, scratch=Path())), told.sampling
        plays += [
            play(*tasks.begin(t, r, ()), limits, task_id=t, seed=told.seed, replicate=r)
            for t in tasks.task_ids
            for r in range(told.shape.episodes_per_task)
        ]
    with vllm_engine(model, limits.temperature, tasks.stop_ids) as engine:
        started = time.perf_counter()
        ended = [
            e for some in roll_out(engine, enumerate(plays), len(plays)) for e in some.values()
        ]
        return ended, time.perf_counter() - started


def _measurement(
    seconds: float, updating: float, sampled: Sequence[Episode], norms: Sequence[list[float]]
) -> Measurement:
    """The sides draw other random numbers, so their episodes' lengths differ a little."""
    turns = [turn for episode in sampled for turn in episode.turns]
    details = {"updating_s": updating, "sampling_s": seconds - updating, "episodes": len(sampled)}
    details["read_tokens"] = sum(len(turn.context_ids) for turn in turns)
    details["sampled_tokens"] = sum(len(turn.sampled_ids) for turn in turns)
    by_arm = {f"gradient_norm_{arm}": own[0] for arm, own in zip(_ARMS, norms, strict=True)}
    by_arm["epochs"] = sum(map(len, norms))
    return Measurement(seconds, details | by_arm)
