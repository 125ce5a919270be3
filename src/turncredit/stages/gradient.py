"""The stage that measures how well an arm's mean gradient matches the true policy gradient."""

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


def gradient(settings: GradientSettings, context: StageContext, out: Path) -> None:
    """Estimate the mean policy gradient under one credit scheme, to compare it with the true one.

    Reads the input folders `rollouts` (a large sample), `credit` (their turn advantages) and
    `policy`. The optional input `truth` is this function's output for the advantages that define
    the true gradient.
    Writes `gradient.json`, with the mean's squared length (signal), its noise, and its expected
    cosine with a second estimate (reliability). With `truth`, that file also has the cosine to the
    true gradient, and the gain in reward predicted for an update. Without it, the mean gradient is
    written to `mean.safetensors`, for others to be compared with.
    """
    episodes = read_episodes(context.inputs["rollouts"] / EPISODES_FILE)
    credits = [c.turn_advantages for c in read_credit(context.inputs["credit"] / CREDIT_FILE)]
    base = load_policy(model_folder(context.inputs["policy"]), context.device, settings.precision)
    model = with_fresh_adapter(base, settings.update, settings.seed)
    compute = partial(policy_gradient, Trainer(model, settings.update, settings.temperature))
    size = settings.batch.episodes_per_task * TASKS_A_SAMPLE
    starts = range(0, len(episodes) - size + 1, size)
    samples = np.array([compute(episodes[s : s + size], credits[s : s + size]) for s in starts])
    estimate = MeanGradient.of(samples)
    found = {"variance": estimate.variance, "signal": estimate.signal, "noise": estimate.noise}
    found["reliability"] = estimate.reliability
    if folder := context.inputs.get("truth"):
        known = read_json(folder / GRADIENT_FILE, GRADIENT_FORMAT)
        mean = load_file(folder / _MEAN_FILE)["mean"]
        samples_a_batch = max(1, round(settings.batch.tasks / TASKS_A_SAMPLE))
        gain = gain_of_a_sign_step(samples, mean, samples_a_batch)
        found["cosine"] = estimate.cosine(MeanGradient(mean, known["variance"], known["signal"]))
        found["predicted_gain"] = gain * settings.update.learning_rate * settings.update.epochs
        found["true_reliability"] = known["reliability"]
    else:
        save_file({"mean": estimate.mean}, out / _MEAN_FILE, {"format": GRADIENT_FORMAT})
    (out / GRADIENT_FILE).write_bytes(to_json(found, GRADIENT_FORMAT))
