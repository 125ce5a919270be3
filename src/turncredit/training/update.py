"""The GRPO update of a LoRA adapter: a few epochs on one batch, one optimiser step an epoch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from peft import PeftModel
from peft.helpers import rescale_adapter_scale
from safetensors.torch import load_file, save_file
from torch import Tensor

from turncredit.policies.fused_lora import fuse_lora
from turncredit.policies.loading import refuse_overflow
from turncredit.training.batch import MicroBatch
from turncredit.training.logits import SampledLogits
from turncredit.training.loss import clipped_surrogate, kl_estimate
from turncredit.training.rounding import share_kept
from turncredit.training.states import checkpoint_layers, sampled_states

if TYPE_CHECKING:  # the GPU check runs where there is no pydantic
    from turncredit.settings.update import UpdateSettings

# In float16, gradients underflow unless the loss is scaled up. The first that is finite is used.
_LOSS_SCALES = (2.0**14, 2.0**10, 2.0**5, 1.0)
_FLOOR_SCALE = 0.01  # the adapter's true KL is then 10,000 times smaller, and rounding's is not


@dataclass
class UpdateReport:
    """One GRPO update's statistics, such as its gradient norms and its KL from the base policy.

    If the update diverged, those that it did not reach are None.
    """

    gradient_norms: list[float] = field(default_factory=list)  # each epoch's, before clipping
    clipped_shares: list[float] = field(default_factory=list)  # of sampled tokens, each epoch
    sampler_gap_mean: float | None = None  # |trainer's − sampler's log-probability|
    sampler_gap_max: float | None = None
    kl: float | None = None  # KL(base ‖ updated), averaged over the batch's sampled positions
    kl_floor: float | None = None  # the same, of the adapter scaled by 0.01
    update_kept: float | None = None  # the share of its effect in float32 that the precision keeps
    diverged: bool = False


def update(
    model: PeftModel, batches: Sequence[MicroBatch], settings: UpdateSettings, temperature: float
) -> UpdateReport:
    """Make one GRPO update with a new optimiser, and measure how far it moved the policy.

    `model` is the policy that sampled `batches` at `temperature`. Its adapter is trained in place.
    """
    trainer = Trainer(model, settings, temperature)
    report = trainer.step(batches)
    trainer.measure_rounding(batches, report)
    return report


class Trainer:
    """Trains a model's LoRA adapter by GRPO, with one AdamW optimiser for all its updates.

    The KL penalty is toward the base policy, which is the model with its adapter switched off.
    """

    def __init__(self, model: PeftModel, settings: UpdateSettings, temperature: float) -> None:
        self.model, self.settings = model, settings
        embeddings = model.get_input_embeddings().weight
        self.precision, self.device = embeddings.dtype, embeddings.device
        fuse_lora(model.eval())  # dropout would make this another policy than the one that sampled
        self.logits = SampledLogits(model, temperature)
        if settings.gradient_checkpointing:
            checkpoint_layers(model)
        self.weights = {name: w for name, w in model.named_parameters() if w.requires_grad}
        rate = settings.learning_rate
        self.optimiser = torch.optim.AdamW(self.weights.values(), rate, weight_decay=0.0)
        # These describe the latest batch, by the index of each micro-batch.
        self.old_logprobs: dict[int, Tensor] = {}
        self.base_logprobs: dict[int, Tensor] = {}
        self.base_states: dict[int, Tensor] = {}  # far smaller than their logits
        self.new_states: list[Tensor] = []  # after the update

    def step(self, batches: Sequence[MicroBatch]) -> UpdateReport:
        """Train on a batch that the present policy sampled, and measure the KL from the base."""
        report = UpdateReport()
        self.old_logprobs, self.base_logprobs, self.base_states = {}, {}, {}
        if not self._equals_base():
            self._run_base(batches)
        for epoch in range(self.settings.epochs):
            for loss_scale in _LOSS_SCALES if self.precision is torch.float16 else (1.0,):
                clipped = self._backward(batches, loss_scale)
                weights = self.weights.values()
                norm = torch.nn.utils.clip_grad_norm_(weights, self.settings.gradient_clip)
                if norm.isfinite():
                    break
            if epoch == 0:
                self._measure_sampler_gap(batches, report)
            if not norm.isfinite():
                return self._diverged(report)
            report.gradient_norms.append(norm.item())
            report.clipped_shares.append(clipped.double().mean().item())
            self.optimiser.step()
        with torch.no_grad():
            self.new_states = list(sampled_states(self.model, batches))
            kl = self._kl_from_base(self.new_states)
        if not kl.isfinite():
            return self._diverged(report)
        report.kl = kl.item()
        return report

    @torch.no_grad()
    def measure_rounding(self, batches: Sequence[MicroBatch], report: UpdateReport) -> None:
        """Record in `report` how much of the latest GRPO update is lost to floating-point rounding.

        `update_kept` is the update's effect on log-probabilities in the model's dtype, as a share
        of that in float32. `kl_floor` is the KL from the base that rounding alone causes, found by
        scaling the adapter to nearly nothing. Nothing is recorded if the update diverged.
        """
        if report.diverged:
            return
        is_float32 = self.precision is torch.float32
        with rescale_adapter_scale(self.model, _FLOOR_SCALE):
            # In float32 the floor is far below the KL, and is not worth a whole pass.
            probed = batches[:1] if is_float32 else batches
            floor = self._kl_from_base(list(sampled_states(self.model, probed)))
        report.kl_floor, report.update_kept = max(0.0, floor.item()), 1.0
        if not is_float32:
            logprobs = enumerate(map(self.logits.logprobs, self.new_states, batches))
            effects = [new - self.base_logprobs[index] for index, new in logprobs]
            report.update_kept = share_kept(self.model, self.logits, batches, effects)

    def save(self, file: Path) -> None:
        """Write the adapter's weights and the optimiser's state to one safetensors file."""
        tensors: dict[str, Tensor] = {}
        for name, weight in self.weights.items():
            state = {"weight": weight, **self.optimiser.state.get(weight, {})}
            tensors |= {f"{name}/{part}": tensor for part, tensor in state.items()}
        save_file(tensors, file)

    @torch.no_grad()
    def load(self, file: Path) -> None:
        """Restore the adapter's weights and the optimiser's state from a file that `save` wrote."""
        for key, tensor in load_file(file).items():
            name, part = key.split("/")
            weight = self.weights[name]
            if part == "weight":
                weight.copy_(tensor)
            else:  # AdamW keeps its count of steps on the CPU
                device = "cpu" if part == "step" else weight.device
                self.optimiser.state[weight][part] = tensor.to(device, copy=True)

    def _diverged(self, report: UpdateReport) -> UpdateReport:
        refuse_overflow(self.precision)  # which would otherwise be counted against the arm
        report.diverged = True
        return report

    def _backward(self, batches: Sequence[MicroBatch], loss_scale: float) -> Tensor:
        """Compute the GRPO loss's gradient over the micro-batches, into the weights' `grad`.

        Returns, for each sampled token, whether PPO's ratio clip removed its gradient. `loss_scale`
        keeps float16 from underflowing, and is divided out again.
        """
        self.optimiser.zero_grad()
        # At the base policy the penalty's gradient is exactly zero.
        is_penalised = self.settings.kl_coefficient > 0 and not self._equals_base()
        trained = [is_penalised or bool(batch.advantages.any()) for batch in batches]
        clipped = []
        for index, states in enumerate(sampled_states(self.model, batches, trained)):
            batch = batches[index]
            logprobs = self.logits.logprobs(states, batch)
            # In the first epoch the model is the old policy. With a new adapter it is the base too.
            old_logprobs = self.old_logprobs.setdefault(index, logprobs.detach())
            base_logprobs = self.base_logprobs.setdefault(index, old_logprobs)
            self.base_states.setdefault(index, states.detach())
            pg_loss, is_clipped = clipped_surrogate(
                logprobs, old_logprobs, batch.advantages, self.settings.ratio_clip
            )
            kl_loss = self.settings.kl_coefficient * kl_estimate(base_logprobs - logprobs)
            if trained[index]:
                (loss_scale * (batch.weights * (pg_loss + kl_loss)).sum()).backward()
            clipped.append(is_clipped)
        for weight in self.weights.values():
            if not any(trained):  # Adam still counts this step, and its momentum still moves
                weight.grad = torch.zeros_like(weight)
            elif loss_scale != 1 and weight.grad is not None:
                weight.grad /= loss_scale
        return torch.cat(clipped)

    def _equals_base(self) -> bool:
        """Tell whether the adapter changes nothing yet. LoRA's B matrices start at zero."""
        return not any(weight.any() for name, weight in self.weights.items() if "lora_B" in name)

    @torch.no_grad()
    def _run_base(self, batches: Sequence[MicroBatch]) -> None:
        with self.model.disable_adapter():
            for index, states in enumerate(sampled_states(self.model, batches)):
                self.base_states[index] = states
                self.base_logprobs[index] = self.logits.logprobs(states, batches[index])

    def _measure_sampler_gap(self, batches: Sequence[MicroBatch], report: UpdateReport) -> None:
        sampled = torch.cat([batch.sampler_logprobs for batch in batches])
        gap = (torch.cat(list(self.old_logprobs.values())) - sampled).abs()
        if gap.isfinite().all():
            report.sampler_gap_mean, report.sampler_gap_max = gap.mean().item(), gap.max().item()

    def _kl_from_base(self, states: Sequence[Tensor]) -> Tensor:
        # Over the whole vocabulary: on the sampled tokens alone, one can make half the mean.
        divergences = map(self.logits.divergences, self.base_states.values(), states)
        return torch.cat(list(divergences)).mean()
