"""One GRPO update of a fresh adapter: a few epochs on one batch, one optimiser step an epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from peft import PeftModel
from torch import Tensor

from turncredit.settings.update import UpdateSettings
from turncredit.training.batch import MicroBatch
from turncredit.training.loss import (
    clipped_surrogate,
    kl_estimate,
    sampled_logits,
    sampled_logprobs,
)


@dataclass
class UpdateReport:
    gradient_norms: list[float] = field(default_factory=list)  # each epoch's, before clipping
    clipped_shares: list[float] = field(default_factory=list)  # of sampled tokens, each epoch
    sampler_gap_mean: float | None = None  # |trainer's − sampler's log-probability|
    sampler_gap_max: float | None = None
    kl: float | None = None  # KL(base ‖ updated), averaged over the batch's sampled positions
    diverged: bool = False


def update(
    model: PeftModel,
    batches: Sequence[MicroBatch],
    settings: UpdateSettings,
    temperature: float,
) -> UpdateReport:
    """Train `model`'s adapter in place. It must be fresh, that is, equal to the base policy."""
    report = UpdateReport()
    model.eval()  # dropout would make this another policy than the one that sampled
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=0.0)
    # Until the first step the model is both the old policy and the reference, so the first
    # epoch's log-probabilities serve for both.
    base: list[Tensor] = []

    for epoch in range(settings.epochs):
        optimiser.zero_grad()
        clipped = []
        for index, batch in enumerate(batches):
            logprobs = sampled_logprobs(model, batch, temperature)
            if epoch == 0:
                base.append(logprobs.detach())
            surrogate, was_clipped = clipped_surrogate(
                logprobs, base[index], batch.advantages, settings.ratio_clip
            )
            penalty = settings.kl_coefficient * kl_estimate(base[index] - logprobs)
            (batch.weights * (surrogate + penalty)).sum().backward()
            clipped.append(was_clipped)
        if epoch == 0:
            gap = (torch.cat(base) - torch.cat([b.sampler_logprobs for b in batches])).abs()
            report.sampler_gap_mean, report.sampler_gap_max = gap.mean().item(), gap.max().item()

        norm = torch.nn.utils.clip_grad_norm_(parameters, settings.gradient_clip)
        if not norm.isfinite():
            report.diverged = True
            return report
        report.gradient_norms.append(norm.item())
        report.clipped_shares.append(torch.cat(clipped).double().mean().item())
        optimiser.step()

    kl = torch.cat([_kl_from_base(model, batch, temperature) for batch in batches]).mean()
    report.diverged = not kl.isfinite()
    report.kl = None if report.diverged else kl.item()
    return report


@torch.no_grad()
def _kl_from_base(model: PeftModel, batch: MicroBatch, temperature: float) -> Tensor:
    # Over the whole vocabulary: on the sampled tokens alone, one of them can make half the mean.
    updated = sampled_logits(model, batch, temperature).log_softmax(dim=-1)
    with model.disable_adapter():
        base = sampled_logits(model, batch, temperature).log_softmax(dim=-1)
    return (base.exp() * (base - updated)).sum(dim=-1)
