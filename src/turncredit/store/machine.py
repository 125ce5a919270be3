"""Describe the machine and the git checkout, for an output's record.json.

Neither is part of any cache key.
"""

import os
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = "turncredit numpy peft pyarrow pydantic scipy snakemake torch transformers".split()  # noqa: SIM905
_MODEL = ("cpu family", "model", "stepping", "CPU implementer", "CPU part")
_VECTOR_INSTRUCTIONS = ("avx2", "avx512f", "avx512_bf16", "amx_tile", "asimd", "sve", "bf16")
# Whatever the user's git settings are, `git apply` must take the result.
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=3", "--relative")
_PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")


def describe_machine(device: str) -> dict[str, Any]:
    """Return the hardware and the libraries' versions, which can change an output's bytes."""
    return {
        "python": platform.python_version(),
        "packages": {name: metadata.version(name) for name in _PACKAGES},
        "platform": platform.platform(),
        **describe_processor(),
        "cores": os.cpu_count(),
        "gpus": query_gpus("name") if device == "cuda" else [],
    }


def describe_processor() -> dict[str, str]:
    """Return the processor's name, model and vector instructions, on which rounding depends."""
    facts: dict[str, str] = {}
    with suppress(OSError):
        lines = Path("/proc/cpuinfo").read_text().partition("\n\n")[0].splitlines()
        facts = {
            name.strip(): value.strip() for name, _, value in (s.partition(":") for s in lines)
        }
    model = (f"{name} {facts[name]}" for name in _MODEL if name in facts)
    flags = facts.get("flags", facts.get("Features", "")).split()
    return {
        "processor": facts.get("model name", platform.machine()),
        "processor_model": ", ".join(model),
        "instructions": " ".join(flag for flag in flags if flag in _VECTOR_INSTRUCTIONS),
    }


def query_gpus(field: str) -> list[str]:
    """Return this field for each GPU, as nvidia-smi gives it. Empty if that is not installed."""
    listing = _output("nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader")
    return (listing or "").splitlines()


def head_commit() -> str | None:
    """Return the commit that is checked out. None without git or a commit."""
    return (_git("rev-parse", "--verify", "HEAD") or "").strip() or None


def changed_files() -> dict[str, bool]:
    """Map each file that differs from HEAD, and is not ignored, to whether git tracks it."""
    tracked = _git("diff", "-z", "--name-only", "--no-renames", "--relative", "HEAD") or ""
    untracked = _git("ls-files", "-z", "--others", "--exclude-standard") or ""
    listings = ((tracked, True), (untracked, False))
    return {name: known for listing, known in listings for name in listing.split("\0") if name}


def diff_of(name: str, is_tracked: bool) -> str | None:
    """Return a patch from HEAD to a file as it is now. None if git gives none."""
    if is_tracked:
        return _git("--literal-pathspecs", *_DIFF, *_PREFIXES, "HEAD", "--", name)
    return _git(*_DIFF, *_PREFIXES, "--no-index", "--", os.devnull, name, status=1)


def committed_text(file: Path, commit: str) -> str | None:
    """Return a file's text in a commit. None if it is not there, or without git."""
    return _git("cat-file", "blob", "--end-of-options", f"{commit}:./{file.as_posix()}")


def _git(*arguments: str, status: int = 0) -> str | None:
    return _output("git", "--no-optional-locks", *arguments, status=status)


def _output(*command: str, status: int = 0) -> str | None:
    try:
        run = subprocess.run(command, capture_output=True)
    except OSError:
        return None
    # Bytes, so that a patch keeps its line ends and its encoding.
    return run.stdout.decode(errors="surrogateescape") if run.returncode == status else None
