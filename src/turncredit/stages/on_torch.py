"""Open a PyTorch engine for one batch of episodes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from turncredit.policies.interface import Engine, Speaker
from turncredit.policies.loading import borrow_policy
from turncredit.policies.torch_engine import TorchEngine, TorchSampler
from turncredit.settings.sampling import SampleSettings
from turncredit.stages.context import StageContext


@contextmanager
def open_engine(
    settings: SampleSettings, context: StageContext, speakers: Mapping[str, Speaker], slots: int
) -> Iterator[Engine]:
    """Load each policy's model and adapter in this process, and yield a PyTorch sampler of them.

    `speakers` are the policies and any simulated user, by name. `slots` episodes run side by side.
    """
    samplers = {}
    for name, speaker in speakers.items():
        model = borrow_policy(
            speaker.model, context.device, settings.precision, context.job_end, speaker.adapter
        )
        samplers[name] = TorchSampler(model, speaker.temperature, speaker.stop_ids, slots)
    yield TorchEngine(samplers)
