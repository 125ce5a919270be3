"""A whole seed of `small`, made by the workflow's stages, and with TRL and vLLM.

The fine-tuned model, its screen and the seed's credit are made first, and not timed.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from perf.case import Measurement
from perf.study import SEED, built, inputs_of
from perf.vllm_engine import VLLM, require_vllm, vllm_engine
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.policies.loading import load_policy
from turncredit.policies.rollout import play, roll_out
from turncredit.settings.study import load_study
from turncredit.settings.update import TrainSettings
from turncredit.stages.context import StageContext
from turncredit.stages.own_tasks import batch_tasks
from turncredit.stages.sample import sample
from turncredit.stages.train import train
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.diagnostics import read_diagnostics
from turncredit.workflow.stage_settings import sample_settings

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
    inputs, credits = _folders()
    training, updating, held_out = _settings()
    with ExitStack() as job_end:
        work = job_end.enter_context(TemporaryDirectory())

        def run(stage: Callable[..., None], settings: Any, **more: Path) -> Path:
            scratch, out = Path(mkdtemp(dir=work)), Path(mkdtemp(dir=work))
            stage(settings, StageContext(inputs | more, scratch, job_end=job_end), out)
            return out

        started = time.perf_counter()
        adapters = [run(train, updating, credit=credit) for credit in credits]
        updated = time.perf_counter()
        batches = [run(sample, training), run(sample, held_out)]
        batches += [run(sample, held_out, adapter=adapter) for adapter in adapters]
        sampling = time.perf_counter() - updated
        sampled = [e for batch in batches for e in read_episodes(batch / EPISODES_FILE)]
        norms = [read_diagnostics(adapter)["gradient_norms"] for adapter in adapters]
    return _measurement(updated - started, sampling, sampled, norms)


def peer() -> Measurement:
    from perf.update_trl import train_with_trl

    require_vllm()
    inputs, credits = _folders()
    training, updating, held_out = _settings()
    sampled, sampling = _sample([training, held_out], inputs, inputs["policy"])
    norms, seconds_updating = [], 0.0
    for credit in credits:
        started = time.perf_counter()
        base = load_policy(inputs["policy"], "cpu", "float32")
        model = with_fresh_adapter(base, updating.update, SEED)
        episodes = read_episodes(inputs["rollouts"] / EPISODES_FILE)
        advantages = [episode.turn_advantages for episode in read_credit(credit / CREDIT_FILE)]
        trained = train_with_trl(model, episodes, advantages, updating.update, updating.temperature)
        norms.append(trained.gradient_norms)
        seconds_updating += time.perf_counter() - started
        with TemporaryDirectory() as merged:
            model.merge_and_unload().save_pretrained(merged)
            episodes, seconds = _sample([held_out], inputs, Path(merged))
        sampled, sampling = sampled + episodes, sampling + seconds
    return _measurement(seconds_updating, sampling, sampled, norms)


def _folders() -> tuple[dict[str, Path], list[Path]]:
    """Return the seed's rollouts with the inputs behind them, and each arm's credit."""
    rollouts, *credits = built(["rollouts", *(f"credit/{arm}" for arm in _ARMS)]).values()
    return inputs_of(rollouts) | {"rollouts": rollouts}, credits


def _settings() -> tuple[Any, TrainSettings, Any]:
    """Return the settings of the seed's training rollouts, its updates and its evaluations."""
    study = load_study(Path("config"), {"scale": "small"})
    bfcl = study.experiments["bfcl"]
    temperature = bfcl.sampling.temperature
    return (
        sample_settings(study, bfcl, "training", SEED, bfcl.rollouts),
        TrainSettings(update=bfcl.update, temperature=temperature, precision="float32", seed=SEED),
        sample_settings(study, bfcl, "held_out", SEED, bfcl.evaluation),
    )


def _sample(
    batches: Sequence[Any], inputs: Mapping[str, Path], model: Path
) -> tuple[list[Episode], float]:
    """Sample batches together on vLLM. Return the episodes, and the seconds without its start."""
    plays = []
    for settings in batches:
        tasks = batch_tasks(settings, StageContext(inputs, scratch=Path()))
        plays += [
            play(*tasks.begin(t, r, ()), settings.sampling, task_id=t, seed=SEED, replicate=r)
            for t in tasks.task_ids
            for r in range(settings.shape.episodes_per_task)
        ]
    with vllm_engine(model, settings.sampling.temperature, tasks.stop_ids) as engine:
        started = time.perf_counter()
        ended = list(roll_out(engine, enumerate(plays), len(plays)))
        return [e for some in ended for e in some.values()], time.perf_counter() - started


def _measurement(
    updating: float, sampling: float, sampled: Sequence[Episode], norms: Sequence[list[float]]
) -> Measurement:
    # The sides draw other random numbers, so their episodes' lengths differ a little.
    turns = [turn for episode in sampled for turn in episode.turns]
    details = {"updating_s": updating, "sampling_s": sampling, "episodes": len(sampled)}
    details["read_tokens"] = sum(len(turn.context_ids) for turn in turns)
    details["sampled_tokens"] = sum(len(turn.sampled_ids) for turn in turns)
    details |= {f"gradient_norm_{a}": epochs[0] for a, epochs in zip(_ARMS, norms, strict=True)}
    return Measurement(updating + sampling, details | {"epochs": sum(map(len, norms))})
