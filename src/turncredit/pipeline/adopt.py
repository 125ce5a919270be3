"""After a change of code alone, carry artifacts over to their new keys, if a sample repeats."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from turncredit.pipeline import worker
from turncredit.pipeline.jobs import loads_model, scheme_in
from turncredit.pipeline.plan import Plan
from turncredit.pipeline.publish import Copies
from turncredit.stages.context import StageContext
from turncredit.store.artifact import Artifact, digest_of, with_ancestors
from turncredit.store.atomic import STATE, atomic_folder
from turncredit.store.inventory import RESULTS, published_records, versions_at
from turncredit.store.machine import describe_machine
from turncredit.store.making import verified_record
from turncredit.store.record import (
    Record,
    common_lineage,
    hashes_in,
    record_in,
    versions_in,
    write_record,
)
from turncredit.store.uncommitted import store_checkout

_SECONDS_OF_FURTHER_SAMPLES = 80  # of one core, as the records timed them
_SAME_BYTES_NEED = ("processor", "processor_model", "instructions", "gpus")


class NotRepeated(Exception):
    """A stage gave other bytes, or could not be expected to give the same."""


@dataclass(frozen=True)
class Heir:
    """A planned artifact, and the record of one that differs from it in code alone."""

    artifact: Artifact
    earlier: Record
    inputs: Mapping[str, Path]  # where the bytes of its inputs lie now

    @property
    def is_affected(self) -> bool:
        """Whether its own code has changed, and not just that of its inputs."""
        told = self.artifact.settings.get("sources", {})
        was = self.earlier["settings"].get("sources", {})
        return (self.artifact.code, told) != (self.earlier["code"], was)


def find_heirs(plan: Plan) -> list[Heir]:
    """Each after its inputs. A target whose own code has changed is left to the workflow."""
    published = published_records(RESULTS / plan.study.run.scale)
    last_run = {path for record in published for path in versions_in(record)}
    versions, heirs = cache(versions_at), []
    held: dict[Path, Record] = {}  # by planned path: the record under which its bytes lie
    for artifact in with_ancestors(*plan.buildable().values()):
        if artifact.path.is_dir():
            held[artifact.path] = verified_record(artifact.path)
        elif all(needed.path in held for needed in artifact.inputs.values()):
            inputs = {name: held[needed.path] for name, needed in artifact.inputs.items()}
            alike = [
                r for r in versions(artifact.stem) if _differs_in_code_alone(artifact, inputs, r)
            ]
            alike.sort(key=lambda r: (r["code"] != artifact.code, r["path"] not in last_run))
            for earlier in alike[:1]:
                heir = Heir(
                    artifact, earlier, {name: Path(r["path"]) for name, r in inputs.items()}
                )
                if not (heir.is_affected and artifact.stage in plan.files):
                    held[artifact.path] = verified_record(Path(earlier["path"]))
                    heirs.append(heir)
    return heirs


def choose_samples(heirs: Sequence[Heir], device: str) -> list[Heir]:
    """One for each change of code, and then for each other kind of settings, as time allows."""
    affected, machine = [heir for heir in heirs if heir.is_affected], describe_machine(device)
    for heir in affected:
        stage, made_on = heir.artifact.rule, heir.earlier["machine"]
        if heir.artifact.settings.get("engine") == "vllm":
            raise NotRepeated(f"{stage}: its code has changed, and vLLM never repeats its bytes")
        for fact in (f for f in _SAME_BYTES_NEED if made_on.get(f, machine[f]) != machine[f]):
            raise NotRepeated(
                f"{stage}: its code has changed, and its bytes repeat only on the processor that "
                f"made them ({fact}: {made_on[fact]} then, {machine[fact]} here)"
            )
    affected.sort(key=lambda heir: heir.earlier["seconds"])
    # The slowest of each kind, since the quickest may be of an arm that diverged.
    kinds = sorted({_kind(heir): heir for heir in affected}.values(), key=affected.index)
    samples = list({_change(heir): heir for heir in reversed(kinds)}.values())
    light = (heir for heir in affected if not loads_model(heir.artifact))
    seconds, chosen = 0.0, {heir.artifact.path for heir in samples}
    for heir in (*kinds, *light):
        fits = seconds + heir.earlier["seconds"] <= _SECONDS_OF_FURTHER_SAMPLES
        if fits and heir.artifact.path not in chosen:
            seconds += heir.earlier["seconds"]
            chosen.add(heir.artifact.path)
            samples.append(heir)
    return samples


def require_same_bytes(samples: Sequence[Heir], plan: Plan) -> None:
    """Make them again with the present code, apart from data/."""
    run = plan.study.run
    worker.prepare((heir.artifact for heir in samples), run.device)
    count = min(len(samples), 1 if run.device == "cuda" else os.cpu_count() or 1)
    slowest_first = sorted(samples, key=lambda heir: -heir.earlier["seconds"])
    with TemporaryDirectory(dir=STATE) as scratch:
        log = Path(scratch, "log")
        shares = (slowest_first[start::count] for start in range(count))
        worker.side_by_side(
            log, [(_make_apart, each, Path(scratch), run.device) for each in shares]
        )
        for heir in samples:
            if not (made := Path(scratch, heir.artifact.path)).is_dir():
                fault = worker.fault_in(log.read_text("utf-8", "replace"))
                raise NotRepeated(f"{heir.artifact.rule}: the present code fails.\n{fault}")
            before, now = heir.earlier["files"], hashes_in(made)
            for name in (name for name in before | now if before.get(name) != now.get(name)):
                raise NotRepeated(
                    f"{heir.artifact.rule}: the present code gives other bytes than "
                    f"{heir.earlier['path']}/{name}"
                )


def carry_over(heirs: Sequence[Heir], samples: Sequence[Heir], plan: Plan) -> None:
    """Each record keeps the commit and machine that made its files, and says that it is adopted."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    adoption = {"started": now, "git": store_checkout(plan.data, [h.artifact for h in heirs])}
    made_again, read = {heir.artifact.path for heir in samples}, cache(record_in)
    for heir in heirs:
        artifact, source = heir.artifact, Path(heir.earlier["path"])
        inputs = {name: read(needed.path) for name, needed in artifact.inputs.items()}
        record = heir.earlier.copy()
        record["path"], record["key"] = artifact.path.as_posix(), artifact.key
        record["settings"], record["code"] = dict(artifact.settings), dict(artifact.code)
        record["inputs"] = {name: needed["path"] for name, needed in inputs.items()}
        record["lineage"] = common_lineage(inputs.values())
        record["adopted"] = {
            **adoption,
            "from": source.as_posix(),
            "made_again": artifact.path in made_again,
        }
        with atomic_folder(artifact.path) as folder:
            for name in record["files"]:
                _link(source / name, folder / name)
            write_record(record, folder)
    carried = {heir.earlier["path"] for heir in heirs}
    for record in published_records(RESULTS):
        if record["path"] in carried and plan.target(record["stage"]).path.is_dir():
            Copies(plan, record["stage"]).publish()


def _differs_in_code_alone(artifact: Artifact, inputs: Mapping[str, Record], other: Record) -> bool:
    read = {name: other["lineage"][path] for name, path in other["inputs"].items()}
    if other["stage"] != artifact.stage or read != {n: r["content"] for n, r in inputs.items()}:
        return False
    try:  # a setting that the code has gained since takes its default
        told = artifact.schema.model_validate(other["settings"]).model_dump(mode="json")
    except ValidationError:
        return False
    if scheme_in(artifact.settings):  # a scheme file is code too
        told["sources"] = artifact.settings["sources"]
    return bool(told == artifact.settings)


def _change(heir: Heir) -> str:
    told = heir.artifact.settings.get("sources")
    return digest_of([heir.artifact.rule, heir.earlier["code"], heir.artifact.code, told])


def _kind(heir: Heir) -> str:
    told = {k: v for k, v in heir.artifact.settings.items() if k not in ("seed", "task_stream")}
    policy = heir.inputs.get("policy")
    return digest_of([_change(heir), told, list(heir.inputs), str(policy)])


def _make_apart(heirs: Sequence[Heir], scratch: Path, device: str) -> None:
    worker.load_code(heir.artifact for heir in heirs)
    for heir in heirs:
        with atomic_folder(scratch / heir.artifact.path) as out:
            context = StageContext(heir.inputs, scratch / heir.artifact.key, device)
            worker.fill(heir.artifact, context, out)


def _link(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    try:
        copy.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copyfile(source, copy)
