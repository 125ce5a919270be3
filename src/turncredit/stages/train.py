"""The stage that makes one GRPO update. It sees advantages, and never which arm they are from."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from turncredit.credit.profile import summarise_credit
from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.record import Stop
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.errors import InputError
from turncredit.policies.hub import model_folder
from turncredit.policies.loading import borrow_policy
from turncredit.settings.update import TrainSettings
from turncredit.stages.context import StageContext
from turncredit.training.adapters import save_adapter, with_fresh_adapter
from turncredit.training.batch import build_batch
from turncredit.training.diagnostics import write_diagnostics, write_probe
from turncredit.training.rounding import probe_of
from turncredit.training.update import Trainer

log = logging.getLogger(__name__)


def train(settings: TrainSettings, context: StageContext, out: Path) -> None:
    """Train a LoRA adapter with one GRPO update, on stored rollouts and their per-turn advantages.

    Reads the input folders `policy` (the base model), `rollouts` and `credit` (the advantages).
    Writes `training.json`, with the update's KL, gradient norms and counts of episodes. Unless the
    update diverged, it also writes PEFT's `adapter_config.json` and `adapter_model.safetensors`. In
    16 bits it adds `probe.json`, with test passages that later show whether a sampler rounds the
    update away.
    """
    train_step(new_trainer(settings, context), settings, context.inputs, out)


def new_trainer(settings: TrainSettings, context: StageContext) -> Trainer:
    """Load the base model from the input `policy`, and return a trainer of a new LoRA on it."""
    folder = model_folder(context.inputs["policy"])
    base = borrow_policy(folder, context.device, settings.precision, context.job_end)
    model = with_fresh_adapter(base, settings.update, settings.seed)
    return Trainer(model, settings.update, settings.temperature)


def train_step(
    trainer: Trainer,
    settings: TrainSettings,
    inputs: Mapping[str, Path],
    out: Path,
    measure_rounding: bool = True,
) -> dict[str, Any]:
    """Make one GRPO update on stored episodes and their per-turn advantages.

    These are in the folders `inputs["rollouts"]` and `inputs["credit"]`. Writes the LoRA adapter
    and `training.json` into `out`, and returns that file's content, such as the KL and gradient
    norms. `measure_rounding` adds how much of the update's effect survives 16-bit rounding.
    """
    rollouts = inputs["rollouts"] / EPISODES_FILE
    episodes, credits = read_episodes(rollouts), read_credit(inputs["credit"] / CREDIT_FILE)
    advantages = [credit.turn_advantages for credit in credits]
    batch = build_batch(episodes, advantages, settings.update, trainer.device)
    if not batch.micro_batches:
        raise InputError(f"{rollouts}: no sampled token lies within `update.max_tokens`")

    report = trainer.step(batch.micro_batches)
    if measure_rounding:
        trainer.measure_rounding(batch.micro_batches, report)
    if report.diverged:
        log.warning("the update diverged, so this seed has no adapter")
    else:
        save_adapter(trainer.model, out)
        if settings.precision != "float32" and report.update_kept is not None:
            write_probe(*probe_of(trainer.model, batch.micro_batches), out)
    turns = [turn for episode in episodes for turn in episode.turns]
    counts = {
        "episodes": len(episodes),
        "overlong_episodes": batch.overlong_episodes,
        "unfinished_episodes": sum(episode.stop is not Stop.FINISHED for episode in episodes),
        "turns": len(turns),
        "malformed_turns": sum(bool(turn.parse_error) for turn in turns),
        "cut_turns": sum(len(turn.sampled_ids) == settings.max_turn_tokens for turn in turns),
    }
    diagnostics = counts | summarise_credit(credits) | asdict(report)
    write_diagnostics(diagnostics, out)
    return diagnostics
