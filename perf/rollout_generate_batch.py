"""The same episodes on the torch engine, and with Transformers' continuous batching."""

from perf import rollout
from perf.case import Measurement
from perf.rollout_work import DESCRIPTION, TEMPERATURE, measure_engine, prepared
from perf.transformers_engines import GENERATE_BATCH, continuous_engine
from turncredit.policies.loading import load_policy

WORK, PEER = DESCRIPTION, GENERATE_BATCH
UNIT, TARGET, AGREE = "s", 1.0, ("tokens",)

_CACHE_TOKENS = 2**15  # all episodes fit, even if nothing were shared

ours = rollout.ours


def peer() -> Measurement:
    folder, episodes = prepared()
    model = load_policy(folder, "cpu", "float32")
    with continuous_engine(model, TEMPERATURE, _CACHE_TOKENS) as engine:
        return measure_engine(engine, episodes)
