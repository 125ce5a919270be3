"""A whole training run of a miniature, made by the stage `training_run`, and by TRL.

Both sides play the same tasks through our environments and rollout loop. The value is CPU time.
"""

import os
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, PrinterCallback, TrainerCallback

from perf.case import Measurement
from perf.study import inputs_of, snakemake
from turncredit.episodes.record import Episode
from turncredit.episodes.storage import EPISODES_FILE, read_outcomes
from turncredit.policies.interface import Prompt, Sample
from turncredit.policies.loading import load_policy
from turncredit.policies.rollout import play_cached, roll_out
from turncredit.stages.context import StageContext
from turncredit.stages.generated import batch_tasks
from turncredit.stages.training_run import training_run
from turncredit.stages.training_run_settings import TrainingRunSettings
from turncredit.store.record import record_in
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.diagnostics import read_history
from turncredit.workflow.links import links_in

WORK = (
    "40 updates of two LoRA epochs on 32 new episodes each, with uniform credit and the token "
    "mean, on a pilot miniature of laptop. 9 evaluations of 400 episodes, and 2 greedy ones of 100"
)
PEER = (
    "TRL's GRPOTrainer: float32, one micro-batch, checkpointing off, no checkpoints or logs on "
    "disk. Each turn is one batched call of Transformers' generate, as in TRL's loop over tools. "
    "It has our environments, with their cache of tool results"
)
UNIT, TARGET, AGREE = "s", 3.0, ("optimiser_steps", "training_episodes", "training_turns")
_PILOT = "{pilot_rate: 1.0e-3, pilot_seeds: [936], update: {aggregation: token}}"


def ours() -> Measurement:
    settings, inputs = _work()
    with TemporaryDirectory() as name:
        out, started = Path(name, "out"), time.process_time()
        training_run(settings, StageContext(inputs, Path(name, "scratch"), logs=Path(name)), out)
        seconds, history = time.process_time() - started, read_history(out)
        final = read_outcomes(out / f"update{settings.updates}" / EPISODES_FILE)
    details = {f"training_{n}": sum(report[n] for report in history) for n in ("episodes", "turns")}
    details["optimiser_steps"] = sum(len(report["gradient_norms"]) for report in history)
    return Measurement(seconds, details | {"final_success": fmean(e["success"] for e in final)})


def peer() -> Measurement:
    from datasets import Dataset
    from trl.trainer.grpo_config import GRPOConfig
    from trl.trainer.grpo_trainer import GRPOTrainer

    from perf.update_trl import as_rollouts, stand_in_tokenizer

    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"  # about `rollout_func`
    settings, inputs = _work()
    grpo, shape, started = settings.train.update, settings.rollouts.shape, time.process_time()
    base = load_policy(inputs["policy"], "cpu", "float32")
    model = with_fresh_adapter(base, grpo, settings.train.seed)
    batches: list[list[Episode]] = []
    successes: list[float] = []

    def rollouts(*_: Any) -> dict[str, Any]:
        batches.append(_sample(model, settings.rollouts_for(len(batches) + 1), inputs))
        return as_rollouts(batches[-1])

    def evaluate() -> None:
        if len(batches) in (0, settings.updates):
            _sample(model, settings.greedy, inputs)
        successes.append(fmean(e.success for e in _sample(model, settings.evaluation, inputs)))

    class Evaluation(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, *_: Any, **__: Any) -> None:
            if state.global_step / grpo.epochs in settings.checkpoints:
                evaluate()

    with TemporaryDirectory() as folder:
        trainer = GRPOTrainer(
            model=model,
            processing_class=stand_in_tokenizer(),
            train_dataset=Dataset.from_dict({"prompt": ["0"] * shape.tasks * settings.updates}),
            reward_funcs=lambda **_: [episode.training_support for episode in batches[-1]],
            rollout_func=rollouts,
            callbacks=[Evaluation()],
            args=GRPOConfig(
                per_device_train_batch_size=shape.tasks * shape.episodes_per_task,
                num_generations=shape.episodes_per_task,
                num_iterations=grpo.epochs,
                max_steps=grpo.epochs * settings.updates,
                temperature=settings.train.temperature,
                epsilon=grpo.ratio_clip,
                beta=grpo.kl_coefficient,
                use_bias_correction_kl=False,
                learning_rate=grpo.learning_rate,
                lr_scheduler_type="constant",
                max_grad_norm=grpo.gradient_clip,
                gradient_checkpointing=False,
                bf16=False,
                use_cpu=True,
                output_dir=folder,
                save_strategy="no",
                report_to="none",
                disable_tqdm=True,
            ),
        )
        trainer.remove_callback(PrinterCallback)
        evaluate()
        trainer.train()
    seconds = time.process_time() - started
    assert len(successes) == len(settings.checkpoints)
    details = {"training_episodes": sum(map(len, batches)), "final_success": successes[-1]}
    details["training_turns"] = sum(len(e.turns) for batch in batches for e in batch)
    return Measurement(seconds, details | {"optimiser_steps": trainer.state.global_step})


def _work() -> tuple[TrainingRunSettings, dict[str, Path]]:
    """Have the workflow make the run once, untimed, and return its settings and its inputs."""
    folder = Path("runs/laptop/curves/training_run/uniform")
    snakemake([folder], "scale=laptop", f"beyond={{curves: {_PILOT}}}")
    (run,) = links_in(folder).values()
    return TrainingRunSettings(**record_in(run)["settings"]), inputs_of(run)


def _sample(model: Any, settings: Any, inputs: dict[str, Path]) -> list[Episode]:
    tasks = batch_tasks(settings, StageContext(inputs, Path()))
    assert tasks.prompt_caches is not None
    plays = [
        play_cached(
            tasks.prompt_caches[task],
            partial(tasks.begin, task, replicate, ()),
            settings.sampling,
            task_id=task,
            seed=settings.seed,
            replicate=replicate,
        )
        for task in tasks.task_ids
        for replicate in range(settings.shape.episodes_per_task)
    ]
    engine = _GenerateTurns(model, settings.sampling.temperature, tasks.stop_ids)
    ended = [
        pair for some in roll_out(engine, enumerate(plays), len(plays)) for pair in some.items()
    ]
    return [episode for _, episode in sorted(ended)]


class _GenerateTurns:
    """An engine that samples all waiting turns in one call of `generate`, until each one stops."""

    def __init__(self, model: Any, temperature: float, stop_ids: Sequence[int]) -> None:
        (self._stop,), self._model = stop_ids, model
        ends = {"eos_token_id": self._stop, "pad_token_id": self._stop}
        self._sampling = GenerationConfig(do_sample=True, temperature=temperature, top_k=0, **ends)
        self._waiting: dict[int, Prompt] = {}

    def submit(self, slot: int, prompt: Prompt) -> None:
        self._waiting[slot] = prompt

    def clear_cache(self) -> None:
        """Do nothing, since no cache outlasts a turn."""

    @torch.no_grad()
    def collect(self) -> dict[int, Sample]:
        prompts, self._waiting = self._waiting, {}
        ids = pad_sequence([torch.tensor(p.token_ids) for p in prompts.values()], True, -1, "left")
        self._sampling.max_new_tokens = max(prompt.max_tokens for prompt in prompts.values())
        output = self._model.generate(
            input_ids=ids.clamp(min=0), attention_mask=ids >= 0, generation_config=self._sampling
        )
        samples = {}
        for (slot, prompt), row in zip(prompts.items(), output[:, ids.shape[1] :], strict=True):
            said = row[: prompt.max_tokens].tolist()
            said = said[: said.index(self._stop) + 1] if self._stop in said else said
            samples[slot] = Sample(tuple(said), (0.0,) * len(said))
        return samples
