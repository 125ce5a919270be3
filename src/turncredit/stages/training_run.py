"""The stage that trains one arm on-policy for many GRPO updates, and evaluates it as it goes.

Each update calls the stages of a one-update comparison on folders in the scratch space, so a
credit scheme behaves here exactly as it does there. The scratch space holds:

    adapters/N/     the adapter after N updates. The latest also has the optimiser and the history
    evaluations/    the finished evaluations
    work/           the files of the update or the evaluation in progress
"""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from tensorboardX import SummaryWriter

from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, read_outcomes
from turncredit.settings.evaluations import BASE, greedy
from turncredit.stages.annotate import AnnotateSettings, annotate
from turncredit.stages.context import StageContext
from turncredit.stages.credit import credit
from turncredit.stages.sample import sample
from turncredit.stages.train import new_trainer, train_step
from turncredit.stages.training_run_settings import AnySample, TrainingRunSettings
from turncredit.store.atomic import PARTIAL_PREFIX, atomic_folder
from turncredit.training import diagnostics
from turncredit.training.adapters import save_adapter

log = logging.getLogger(__name__)
_STATE_FILE = "trainer.safetensors"


def training_run(settings: TrainingRunSettings, context: StageContext, out: Path) -> None:
    """Train a LoRA adapter by many on-policy GRPO updates, with one credit scheme and one seed.

    Reads the input folders `policy` and `benchmark`. Optional inputs are `user` (the model that
    plays the user) and `screen` (earlier episodes, which show the tasks whose rewards vary).
    Writes `history.json`, with each update's reward, KL, entropy and gradient norms. For each
    checkpoint it writes `updateN/`, with the adapter and its held-out `episodes.parquet`, and for
    the first and the last also `updateN-greedy/`. A run ends at an update that diverges, and its
    later evaluations have no episodes. An interrupted call resumes after its last whole update.
    """
    with SummaryWriter(str(context.logs)) as board:
        run = _Run(settings, context, board)
        for update in range(len(run.history), settings.updates + 1):
            if update > len(run.history) and not run.has_diverged:
                run.step()
            run.evaluate(update)
            board.flush()
    unfinished = shutil.ignore_patterns(f"{PARTIAL_PREFIX}*")  # which a kill may have left
    shutil.copytree(context.scratch / "evaluations", out, ignore=unfinished, dirs_exist_ok=True)
    diagnostics.write_history(run.history, out)


class _Run:
    """A training run in progress: its trainer, and what each of its updates has reported."""

    def __init__(self, settings: TrainingRunSettings, context: StageContext, board: Any) -> None:
        self.settings, self.context, self.board = settings, context, board
        # First, since this freezes the weights that the sampler shares, which changes its rounding.
        self.trainer = new_trainer(settings.train, context)
        self.history: list[dict[str, Any]] = []
        saved = sorted(context.scratch.glob("adapters/[0-9]*"), key=lambda f: int(f.name))
        if saved:
            self.trainer.load(saved[-1] / _STATE_FILE)
            self.history = diagnostics.read_history(saved[-1])
            log.info("resuming after update %d", len(self.history))
        else:
            with atomic_folder(self.adapter) as folder:
                save_adapter(self.trainer.model, folder)
                diagnostics.write_diagnostics({"diverged": False}, folder)
                self._save_state(folder)

    @property
    def adapter(self) -> Path:
        """The folder of the latest adapter."""
        return self.context.scratch / "adapters" / str(len(self.history))

    @property
    def has_diverged(self) -> bool:
        """Whether the latest update gave numbers that are not finite, which ends the run."""
        return any(report["diverged"] for report in self.history)

    def step(self) -> None:
        """Sample from the latest adapter, compute the advantages, and make one GRPO update."""
        update, previous = len(self.history) + 1, self.adapter
        work = self.context.scratch / "work" / f"rollouts{update}"
        self._sample_and_credit(self.settings.rollouts_for(update), work)
        with atomic_folder(previous.with_name(str(update))) as folder:
            inputs = {"rollouts": work, "credit": work}
            is_kept = update in self.settings.checkpoints
            report = train_step(self.trainer, self.settings.train, inputs, folder, is_kept)
            report["reward"] = fmean(given.reward for given in read_credit(work / CREDIT_FILE))
            # On-policy, the mean of −log p over the sampled tokens estimates the entropy.
            entropy = -torch.cat(list(self.trainer.old_logprobs.values())).mean()
            report["entropy"] = entropy.item() if entropy.isfinite() else None
            self.history.append(report)
            self._save_state(folder)
        shutil.rmtree(previous)
        shutil.rmtree(work)
        if not report["diverged"]:
            scalars = {name: report[name] for name in ("reward", "kl", "entropy")}
            self._log("train", update, scalars | {"gradient_norm": report["gradient_norms"][0]})

    def evaluate(self, update: int) -> None:
        """If a checkpoint is due after this many updates, evaluate the adapter and save both."""
        name, scratch = f"update{update}", self.context.scratch
        for label, batch in self.settings.evaluations.items():
            kept, work = scratch / "evaluations" / label, scratch / "work" / label
            if label not in (name, greedy(name)) or kept.exists():
                continue
            with atomic_folder(kept) as folder:
                self._sample(batch, work, folder)
                if label == name:
                    state = shutil.ignore_patterns(_STATE_FILE, diagnostics.HISTORY_FILE)
                    shutil.copytree(self.adapter, folder, ignore=state, dirs_exist_ok=True)
                for file in work.glob(f"*/{diagnostics.KEPT_FILE}"):  # which vLLM's engine measured
                    shutil.copy(file, folder)
            outcomes = read_outcomes(kept / EPISODES_FILE)
            if outcomes:
                scores = {"success": fmean(outcome["success"] for outcome in outcomes)}
                gradable = [outcome["support"] for outcome in outcomes if outcome["gradable"]]
                scores |= {"support": fmean(gradable)} if gradable else {}
                self._log("held_out" if label == name else "greedy", update, scores)

    def _sample_and_credit(self, batch: AnySample, work: Path) -> None:
        """Sample a training batch and compute its per-turn advantages, saving both in `work`.

        If the credit scheme has a critic or a judge, that runs in between, and is saved there too.
        """
        self._sample(batch, work, work)
        rule = self.settings.credit.rule
        inputs = {**self.context.inputs, "rollouts": work}
        if self.settings.annotate is not None:
            judge: dict[str, Any] = {
                "scheme": rule.scheme,
                "reward": rule.reward,
                "track": rule.track,
                "sampled": batch,
            }
            judging = AnnotateSettings.model_validate({**judge, **dict(self.settings.annotate)})
            annotate(judging, replace(self.context, inputs=inputs), work)
            inputs["annotations"] = work
        crediting = self.settings.credit.model_copy(update={"seed": batch.seed})
        credit(crediting, replace(self.context, inputs=inputs), work)

    def _sample(self, batch: AnySample, work: Path, out: Path) -> None:
        """Sample episodes from the policy as trained so far, and write them into the folder `out`.

        `batch` holds the sampling settings. `work` keeps partial results, for resuming.
        """
        work.mkdir(parents=True, exist_ok=True)
        if batch.engine == "vllm":  # every batch asks for the same room, so one server suits all
            rank = self.settings.train.update.lora_rank
            batch = batch.model_copy(update={"policies": [BASE, "policy"], "lora_rank": rank})
        inputs = {**self.context.inputs, "adapter": self.adapter}
        sample(batch, replace(self.context, inputs=inputs, scratch=work), out)

    def _save_state(self, folder: Path) -> None:
        self.trainer.save(folder / _STATE_FILE)
        diagnostics.write_history(self.history, folder)

    def _log(self, group: str, update: int, scalars: dict[str, float]) -> None:
        for name, value in scalars.items():
            self.board.add_scalar(f"{group}/{name}", value, update)
        values = ", ".join(f"{name} {value:.4g}" for name, value in scalars.items())
        log.info("update %d of %d, %s: %s", update, self.settings.updates, group, values)
