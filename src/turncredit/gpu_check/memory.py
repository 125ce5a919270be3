"""Measure the memory in use on a GPU, or in a rehearsal on a CPU the size of this process.

That size leaves out the pages of libraries, which the kernel drops and reloads as it likes.
"""

import ctypes
import gc
import re
from pathlib import Path

import torch

_M_MMAP_THRESHOLD = -3


def in_use(device: str) -> int:
    """Collect garbage, reset the device's peak memory, and return the bytes still in use."""
    gc.collect()
    if device == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        return torch.cuda.memory_allocated()
    # Have glibc return each tensor to the system, so that the process's size follows them.
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 2**16)
    libc.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _of_process("RssAnon")


def peak(device: str) -> int:
    """Return the most bytes that were in use on the device since the last call of `in_use`."""
    if device == "cuda":
        return torch.cuda.max_memory_allocated()
    return _of_process("VmHWM") - _of_process("RssFile")


def _of_process(field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
