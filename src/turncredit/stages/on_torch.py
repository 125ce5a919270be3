"""An engine on PyTorch, for one artifact."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from turncredit.policies.interface import Engine, Speaker
from turncredit.policies.loading import borrow_policy
from turncredit.policies.torch_engine import TorchEngine, TorchSampler
from turncredit.settings.sampling import SampleSettings
from turncredit.stages.context import StageContext


@contextmanager
def open_engine(
    settings: SampleSettings, context: StageContext, speakers: Mapping[str, Speaker], slots: int
) -> Iterator[Engine]:
    """Load each speaker's model in this process."""
    load = partial(
        borrow_policy, device=context.device, precision=settings.precision, job_end=context.job_end
    )
    yield TorchEngine(
        {
            name: TorchSampler(load(s.model, adapter=s.adapter), s.temperature, s.stop_ids, slots)
            for name, s in speakers.items()
        }
    )
