"""Check that the policies compared within one seed were all made with the same libraries."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from turncredit.errors import InputError
from turncredit.store.artifact import Artifact
from turncredit.store.changes import changed_values
from turncredit.store.record import Record

_LIBRARIES = ("torch", "transformers", "peft")
_RUN_A_POLICY = ("sample", "common_batch", "train", "gradient", "training_run")


@dataclass(frozen=True)
class _Work:
    path: str
    peers: tuple[str, int, str]  # its rule, its seed and its base policy
    software: Mapping[str, Any]


def require_one_software(made: Iterable[Record], to_make: Iterable[Artifact] = ()) -> None:
    """Refuse a seed whose compared policies would be sampled or trained with different libraries.

    `made` are the record.json of existing outputs. The planned outputs in `to_make` are taken to
    get the libraries that are installed.
    """
    installed = _versions({name: metadata.version(name) for name in _LIBRARIES})
    work = [
        _Work(r["path"], _peers(r["path"], r["settings"], r["inputs"]["policy"]), _software(r))
        for r in made
        if r["stage"] in _RUN_A_POLICY
    ]
    work += (
        _Work(str(a.path), _peers(str(a.path), a.settings, str(a.inputs["policy"])), installed)
        for a in to_make
        if a.stage in _RUN_A_POLICY
    )
    first: dict[tuple[str, int, str], _Work] = {}
    for this in work:
        other = first.setdefault(this.peers, this)
        known = [name for name in this.software if name in other.software]
        earlier, later = ({name: side.software[name] for name in known} for side in (other, this))
        if changes := "; ".join(changed_values(earlier, later)):
            folder = "/".join(this.path.split("/")[:3])
            raise InputError(
                f"{this.path}: its software differs from that of {other.path} ({changes}), and a "
                "seed's arms are never a mixture. Go back to the earlier software, or make every "
                f"arm again: turncredit discard {folder}"
            )


def _peers(path: str, settings: Mapping[str, Any], policy: str) -> tuple[str, int, str]:
    return path.split("/")[2], settings.get("train", settings)["seed"], policy


def _software(record: Record) -> dict[str, Any]:
    """Return the versions of PyTorch, Transformers, PEFT and vLLM that made an output.

    vLLM's arguments are left out, since the cache key covers them.
    """
    served = record["machine"].get("vllm", {})
    vllm = {f"vllm.{name}": served[name] for name in ("version", "environment") if name in served}
    return _versions(record["machine"]["packages"]) | vllm


def _versions(packages: Mapping[str, str]) -> dict[str, Any]:
    """Return the versions without their build, such as `+cpu`, which belongs to the machine."""
    return {name: packages[name].partition("+")[0] for name in _LIBRARIES}
