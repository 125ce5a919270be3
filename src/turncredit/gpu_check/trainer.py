"""The GPU check's tests of the trainer: its gradients, its memory, and what rounding loses."""

import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor

from turncredit.gpu_check import memory
from turncredit.gpu_check.workload import Finding, Workload, pass_or_fail
from turncredit.training.footprint import on_a_gpu, update_bytes
from turncredit.training.limits import LEAST_KEPT

# Of a gradient's length. A wrong mask or kernel gives errors near 1.
_TOLERANCES = {"float32": 2e-3, "float16": 0.02, "bfloat16": 0.1}
_SHORT = {"tokens": 640, "prefix": 320}
_LEAK = 2**26  # bytes; less is taken for the libraries' own caches


def gradients(workload: Workload) -> Iterator[Finding]:
    """Check the GPU's gradient against a plain float32 one from the CPU, on a two-layer model.

    The device's uses the shared prefix and gradient checkpointing, and the CPU's uses neither.
    """
    workload = workload.cut_down(vocab_size=min(workload.shape.vocab_size, 4096))
    plain = {"epochs": 1, "gradient_clip": 1e9}
    on_cpu = replace(workload, device="cpu", precision="float32")
    base = on_cpu.random_model()
    for weight in base.parameters():  # so that the precision holds the very same weights
        weight.data = weight.data.to(getattr(torch, workload.precision)).float()
    whole = [replace(batch, prefix=()) for batch in on_cpu.random_batch(**_SHORT)]
    _, expected = on_cpu.trained(base, whole, gradient_checkpointing=False, **plain)
    for precision in dict.fromkeys(["float32", workload.precision]):
        model = deepcopy(base).to(workload.device)
        for weight in model.parameters():  # the positions' frequencies stay in float32
            weight.data = weight.data.to(getattr(torch, precision))
        _, found = workload.trained(model, workload.random_batch(**_SHORT), **plain)
        error, most = _distance(found, expected), _TOLERANCES[precision]
        detail = f"{error:.1e} from the CPU's, in relative terms; {most:g} is allowed"
        yield pass_or_fail(error <= most, f"gradient in {precision}", detail)


def longest_episodes(workload: Workload) -> Iterator[Finding]:
    """Stress-test the device with two GRPO updates on random episodes of the longest allowed size.

    Yields lines for a report: peak memory, speed, how much of the update survives 16-bit rounding,
    memory leaks, and whether the two updates agree.
    """
    device, settings = workload.device, workload.update
    batches = workload.random_batch(settings.max_tokens, workload.prefix)
    empty = memory.in_use(device)
    base = workload.random_model()
    memory.in_use(device)
    started = time.monotonic()
    report, first = workload.trained(base, batches)
    seconds, peak = time.monotonic() - started, memory.peak(device) - empty

    sizes = settings.lora_rank, settings.gradient_checkpointing, settings.max_tokens
    expected = update_bytes(workload.shape, workload.precision, *sizes, workload.prefix)
    detail = f"{peak / 1e9:.2f} GB at {settings.max_tokens:,} tokens, "
    detail += f"against an estimate of {expected / 1e9:.2f}"
    if device == "cuda":
        detail += f"; {torch.cuda.max_memory_reserved() / 1e9:.1f} reserved, "
        detail += f"where the preflight asks for a card of {on_a_gpu(expected) / 1e9:.1f}"
    yield pass_or_fail(peak <= 1.2 * expected, "peak memory", detail)
    tokens = 3 * settings.max_tokens - workload.prefix
    yield Finding("measured", "speed", f"{seconds:.0f} s for an update on {tokens:,} tokens")

    if report.update_kept is None:
        yield pass_or_fail(False, "the trainer keeps", "the update diverged, or changed nothing")
    else:
        detail = f"{report.update_kept:.2f} of the update, with a KL of {report.kl:.1e} over a "
        detail += f"floor of {report.kl_floor:.1e}; {LEAST_KEPT} is needed"
        yield pass_or_fail(report.update_kept >= LEAST_KEPT, "the trainer keeps", detail)

    between = memory.in_use(device)
    _, second = workload.trained(base, batches)
    # Our own copy of the gradient is no leak, and lies in the CPU's memory.
    grown = memory.in_use(device) - between - (second.nbytes if device == "cpu" else 0)
    yield pass_or_fail(grown < _LEAK, "memory between seeds", f"it grew by {grown / 1e6:.0f} MB")
    error = _distance(second, first)
    # CUDA's attention adds gradients in a varying order, and the second epoch inherits that.
    detail = f"a second run's last gradient differs by {error:.1e}" if error else "bit for bit"
    yield Finding("measured", "repeatability", detail)


def _distance(found: Tensor, expected: Tensor) -> float:
    return float((found - expected).double().norm() / expected.double().norm())
