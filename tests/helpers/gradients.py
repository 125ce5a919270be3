"""Run our update, or anyone's, and keep the gradients that reach the optimiser."""

from contextlib import contextmanager

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.batch import build_batch
from turncredit.training.update import update

TEMPERATURE = 0.7


@contextmanager
def recorded_gradients(model):
    """Yields a list that gains one flat gradient at each optimiser step."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    steps = []
    handle = register_optimizer_step_pre_hook(
        lambda *_: steps.append(torch.cat([parameter.grad.flatten() for parameter in trained]))
    )
    try:
        yield steps
    finally:
        handle.remove()


def run_update(base, episodes, advantages, settings):
    model = with_fresh_adapter(base, settings, seed=1)
    batch = build_batch(episodes, advantages, settings, base.device)
    with recorded_gradients(model) as steps:
        report = update(model, batch.micro_batches, settings, TEMPERATURE)
    return model, steps, report


def relative_error(found, expected):
    assert expected.norm() > 0
    return float((found - expected).norm() / expected.norm())
