"""The same episodes on the torch engine, and on vLLM's CPU build."""

from perf import rollout
from perf.case import Measurement
from perf.rollout_work import DESCRIPTION, TEMPERATURE, measure_engine, prepared
from perf.vllm_engine import VLLM, require_vllm, vllm_engine

WORK, PEER = DESCRIPTION, VLLM
UNIT, TARGET, AGREE = "s", 1.0, ("tokens",)

ours = rollout.ours


def peer() -> Measurement:
    require_vllm()
    folder, episodes = prepared()
    with vllm_engine(folder, TEMPERATURE, ()) as engine:
        return measure_engine(engine, episodes)
