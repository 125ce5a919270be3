"""Fetch a benchmark or a model, and see that it can be used before any long job starts."""

from pathlib import Path

from pydantic import Field

from turncredit.benchmarks.catalogue import Wheel
from turncredit.benchmarks.own import POINTER_FILE, POINTER_FORMAT, OwnBenchmark
from turncredit.formats import to_json
from turncredit.policies.hub import fetch_model
from turncredit.section import Section
from turncredit.stages.context import StageContext
from turncredit.store.wheels import unpack_wheel


class OwnBenchmarkSettings(Section):
    file: str
    sources: dict[str, str]  # its digest, and those of the modules beside it that it imports
    files: dict[str, str] = Field({})  # the hashes of its data
    folders: list[str] = Field([])  # of which those are all the files


class FetchSettings(Section):
    name: str
    revision: str | None
    format: str
    fingerprint: str | None = None  # of a model in a folder


def setup(wheel: Wheel, context: StageContext, out: Path) -> None:
    """Unpack a benchmark's wheel."""
    unpack_wheel(wheel.package, wheel.version, wheel.sha256, out)


def bundled(settings: Section, context: StageContext, out: Path) -> None:
    """A benchmark that has no wheel needs nothing."""


def own_benchmark(settings: OwnBenchmarkSettings, context: StageContext, out: Path) -> None:
    """Point to a user's own benchmark, once its first task has started."""
    benchmark = OwnBenchmark(**dict(settings))
    for task_id in list(benchmark.task_facts())[:1]:
        benchmark.environment(task_id)
    pointer = settings.model_dump(exclude_defaults=True)
    (out / POINTER_FILE).write_bytes(to_json(pointer, POINTER_FORMAT))


def model(settings: FetchSettings, context: StageContext, out: Path) -> None:
    """Point to a pretrained model, once we know that we can talk to it."""
    from turncredit.policies.chat.template import ChatTemplate  # slow to import

    folder = fetch_model(settings.name, settings.revision, out)
    ChatTemplate(folder, settings.name, settings.format)
