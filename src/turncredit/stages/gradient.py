"""The mean gradient of one arm's credit on a large sample, and how it lies to the true one."""

from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from turncredit.credit.storage import CREDIT_FILE, read_credit
from turncredit.episodes.storage import EPISODES_FILE, read_episodes
from turncredit.formats import read_json, to_json
from turncredit.policies.hub import model_folder
from turncredit.policies.loading import load_policy
from turncredit.settings.update import GradientSettings
from turncredit.stages.context import StageContext
from turncredit.statistics.fidelity import (
    GRADIENT_FILE,
    GRADIENT_FORMAT,
    TASKS_A_SAMPLE,
    MeanGradient,
    gain_of_a_sign_step,
)
from turncredit.training.adapters import with_fresh_adapter
from turncredit.training.gradients import policy_gradient
from turncredit.training.update import Trainer

_MEAN_FILE = "mean.safetensors"


def gradient(told: GradientSettings, context: StageContext, out: Path) -> None:
    """Without the input `truth`, this is the true gradient, and its mean is kept."""
    episodes = read_episodes(context.inputs["rollouts"] / EPISODES_FILE)
    credits = [c.turn_advantages for c in read_credit(context.inputs["credit"] / CREDIT_FILE)]
    base = load_policy(model_folder(context.inputs["policy"]), context.device, told.precision)
    model = with_fresh_adapter(base, told.update, told.seed)
    of = partial(policy_gradient, Trainer(model, told.update, told.temperature))
    size = told.batch.episodes_per_task * TASKS_A_SAMPLE
    starts = range(0, len(episodes) - size + 1, size)
    samples = np.array([of(episodes[s : s + size], credits[s : s + size]) for s in starts])
    own = MeanGradient.of(samples)
    found = {"variance": own.variance, "signal": own.signal, "noise": own.noise}
    found["reliability"] = own.reliability
    if folder := context.inputs.get("truth"):
        known = read_json(folder / GRADIENT_FILE, GRADIENT_FORMAT)
        mean = load_file(folder / _MEAN_FILE)["mean"]
        gain = gain_of_a_sign_step(samples, mean, max(1, round(told.batch.tasks / TASKS_A_SAMPLE)))
        found["cosine"] = own.cosine(MeanGradient(mean, known["variance"], known["signal"]))
        found["predicted_gain"] = gain * told.update.learning_rate * told.update.epochs
        found["true_reliability"] = known["reliability"]
    else:
        save_file({"mean": own.mean}, out / _MEAN_FILE, {"format": GRADIENT_FORMAT})
    (out / GRADIENT_FILE).write_bytes(to_json(found, GRADIENT_FORMAT))
