"""Which GPUs there are, and one for each job that needs it."""

import os
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, Timeout

from turncredit.errors import InputError
from turncredit.store.atomic import STATE
from turncredit.store.machine import query_gpus

_VISIBLE = "CUDA_VISIBLE_DEVICES"
_leases: list[BaseFileLock] = []  # a lock that is collected is released


def gpu_ids(configured: Sequence[str] | None) -> list[str]:
    """Return the GPUs that config names, or else the visible ones, within Slurm's allocation."""
    if _VISIBLE not in os.environ:
        return list(configured or query_gpus("index"))
    listed = os.environ[_VISIBLE].replace(",", " ").split()
    visible = [name for name in listed if name not in ("-1", "NoDevFiles")]  # two ways to say none
    if "SLURM_JOB_ID" in os.environ:
        return [name for name in visible if name in (configured or ())] or visible
    return list(configured or visible)


def least_of_gpus(field: str, ids: Sequence[str]) -> float | None:
    """Return the smallest number that nvidia-smi gives for these GPUs, without its unit."""
    numbers = []
    for line in query_gpus(f"index,uuid,{field}"):
        with suppress(ValueError, IndexError):  # it writes [N/A] for what it does not know
            index, uuid, value = line.split(", ")
            if index in ids or uuid.startswith(tuple(ids)):
                numbers.append(float(value.split()[0]))
    return min(numbers, default=None)


def lease_gpu(ids: Sequence[str], while_needed: Callable[[], bool] = lambda: True) -> str | None:
    """Wait for a GPU that no other job of this study holds, and keep it until the process ends.

    Returns its id, or None if `while_needed` turns false first.
    """
    if not ids:
        raise InputError("the setting `device` is cuda, but this machine shows no GPU")
    # Slurm numbers each allocation's GPUs from 0, so an id means something only within one.
    folder = STATE / "gpus" / f"{socket.gethostname()}-{os.environ.get('SLURM_JOB_ID', '')}"
    locks = {gpu: FileLock(folder / quote(gpu, safe=""), blocking=False) for gpu in ids}
    while while_needed():
        for gpu, lock in locks.items():
            with suppress(Timeout):
                lock.acquire()
                _leases.append(lock)
                # Number them as nvidia-smi does. CUDA itself would put the fastest first.
                os.environ.update({_VISIBLE: gpu, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
                return gpu
        time.sleep(0.2)
    return None
