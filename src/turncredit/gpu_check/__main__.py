"""Check a GPU before a long run, and write a report.

Exit status: 0 if every check passed, 1 if one failed or could not be made, 2 for bad input.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import torch

from turncredit.errors import CHECK_FAILED, InputError, exit_with_message
from turncredit.gpu_check import memory, trainer
from turncredit.gpu_check.workload import REHEARSAL, SCALES, Finding, Workload
from turncredit.training.footprint import BYTES, SHAPES, Shape
from turncredit.wording import printable

_FEWEST_TOKENS, _MOST_TOKENS = 1024, 32768
_VERDICTS = {
    "FAILED": "A check FAILED.",
    "not checked": "Something was NOT CHECKED, so this is no pass.",
}


def main() -> int:
    """Run every check of the GPU, and return the exit status.

    Each finding is written at once to the terminal and to the report, so a crash loses none.
    """
    options = _parser().parse_args()
    os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # as in a job, so a number means the same card
    workload, statuses = _workload(options), set()
    try:
        options.report.parent.mkdir(parents=True, exist_ok=True)
        report = options.report.open("w", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{options.report}: {error.strerror}") from error

    def say(line: str) -> None:
        for stream in (sys.stdout, report):
            print(printable(line), file=stream, flush=True)

    checks = {  # generators, so each runs only when it is read
        "gradients": trainer.gradients(workload),
        "the longest episodes": trainer.longest_episodes(workload),
        "vLLM": _vllm(workload, options.vllm),
    }
    with report:
        say("\n".join(_heading(workload)))
        for name, check in checks.items():
            for finding in _even_if_it_crashes(name, check):
                say(f"{finding.status:<13}{finding.name}: {finding.detail}")
                statuses.add(finding.status)
            memory.in_use(workload.device)  # frees what it held
        faults = [verdict for status, verdict in _VERDICTS.items() if status in statuses]
        say(" ".join(faults) or "Every check passed.")
    print(f"This report is in {options.report}.")
    return CHECK_FAILED if faults else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m turncredit.gpu_check", description=__doc__)
    add = parser.add_argument
    add("--scale", choices=SCALES, default="gpu24", help="whose largest model and update to take")
    add("--model", help=f"another shape: the path of a config.json, or one of {', '.join(SHAPES)}")
    add("--precision", choices=BYTES)
    add("--tokens", type=int, help="the longest episode, as in update.max_tokens")
    add("--vllm", metavar="PYTHON", help="the one that has vLLM; by default `make vllm`'s, or this")
    add("--rehearse", action="store_true", help="on the CPU, by default with a tiny model")
    add("--report", type=Path, default=Path("logs", "gpu-check.txt"), metavar="FILE")
    return parser


def _workload(options: argparse.Namespace) -> Workload:
    if not (options.rehearse or torch.cuda.is_available()):
        raise InputError(
            f"PyTorch {torch.__version__} finds no GPU. To try the checks on the CPU, pass "
            "--rehearse: make gpu-check OPTIONS=--rehearse"
        )
    workload = REHEARSAL if options.rehearse else SCALES[options.scale]
    tokens = workload.update.max_tokens if options.tokens is None else options.tokens
    if not _FEWEST_TOKENS <= tokens <= _MOST_TOKENS:
        raise InputError(f"--tokens: expected {_FEWEST_TOKENS} to {_MOST_TOKENS}")
    batched = min(tokens, workload.update.micro_batch_tokens)
    return replace(
        workload,
        shape=_shape(options.model) if options.model else workload.shape,
        precision=options.precision or workload.precision,
        update=replace(workload.update, max_tokens=tokens, micro_batch_tokens=batched),
        prefix=min(workload.prefix, tokens // 2),
    )


def _shape(model: str) -> Shape:
    try:
        shape = SHAPES.get(model) or Shape.of(dict(json.loads(Path(model).read_bytes())))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{model}: neither a known model nor a config.json ({error})") from error
    if shape is None:
        raise InputError(f"{model}: not the config.json of a Llama, Mistral, Qwen2 or Qwen3")
    return shape


def _heading(workload: Workload) -> Iterator[str]:
    yield "turncredit's GPU check, on random weights"
    if workload.device == "cuda":
        card = torch.cuda.get_device_properties(0)
        cuda = f"capability {card.major}.{card.minor}, CUDA {torch.version.cuda}"
        yield f"{card.name}, {card.total_memory / 1e9:.1f} GB, {cuda}"
    else:
        yield "A REHEARSAL on the CPU: nothing here ran on a GPU"
    versions = (f"{name} {metadata.version(name)}" for name in ("torch", "transformers", "peft"))
    yield f"{platform.platform()}, Python {platform.python_version()}, {', '.join(versions)}"
    shape = workload.shape
    layers = f"{shape.model_type}, {shape.num_hidden_layers} layers of width {shape.hidden_size}"
    yield f"{layers}, {shape.parameters / 1e9:.3g}B parameters, in {workload.precision}\n"


def _vllm(workload: Workload, asked: str | None) -> Iterator[Finding]:
    made = Path(".venv-vllm", "bin", "python")
    python = asked or str(made if made.exists() else sys.executable)
    probe = "import importlib.util as u, sys; sys.exit(not u.find_spec('vllm'))"
    if subprocess.run([python, "-c", probe], capture_output=True).returncode:
        yield Finding("not checked", "vLLM", f"{python} does not have it. Run `make venv vllm`")
        return
    try:
        from turncredit.gpu_check.sampler import against_the_trainer
    except ModuleNotFoundError as error:
        yield Finding("not checked", "vLLM", f"our client needs {error.name}. Run `make venv`")
        return
    yield from against_the_trainer(workload, python)


def _even_if_it_crashes(name: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except torch.OutOfMemoryError as error:
        advice = "Find a --tokens that fits, and set update.max_tokens to it"
        yield Finding("FAILED", name, f"{str(error).partition(' If reserved')[0]} {advice}")
    except (InputError, OSError) as error:
        yield Finding("FAILED", name, str(error))
    except Exception:  # which is what a bug report needs
        yield Finding("FAILED", name, traceback.format_exc())


if __name__ == "__main__":
    with exit_with_message():
        sys.exit(main())
