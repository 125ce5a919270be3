"""Multi-turn episodes on the torch engine, and on Transformers' `generate`, turn by turn."""

from perf.case import Measurement
from perf.rollout_work import DESCRIPTION, TEMPERATURE, measure_engine, prepared
from perf.transformers_engines import GENERATE, GenerateEngine
from turncredit.policies.loading import load_policy
from turncredit.policies.torch_engine import TorchEngine, TorchSampler

WORK, PEER = DESCRIPTION, GENERATE
UNIT, TARGET, AGREE = "s", 5.0, ("tokens",)


def ours() -> Measurement:
    folder, episodes = prepared()
    sampler = TorchSampler(load_policy(folder, "cpu", "float32"), TEMPERATURE, (), len(episodes))
    return measure_engine(TorchEngine({"base": sampler}), episodes)


def peer() -> Measurement:
    folder, episodes = prepared()
    engine = GenerateEngine(load_policy(folder, "cpu", "float32"), TEMPERATURE)
    return measure_engine(engine, episodes)
