"""The stages that fetch a benchmark or a model, and check it before any long job starts."""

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
    """The path and the hashes of a benchmark that the user wrote, so that an edit reruns it."""

    file: str
    """The Python file that defines `tasks()` and `start(task_id)`."""
    sources: dict[str, str]
    """The digest of that file, and of each of the user's modules that it imports."""
    files: dict[str, str] = Field({})
    """The SHA-256 of each data file that the benchmark may read, by path."""
    folders: list[str] = Field([])
    """The data folders whose every file is listed in `files`."""


class FetchSettings(Section):
    """Which pretrained model to fetch, and the format in which it writes tool calls."""

    name: str
    """The model's id on the Hugging Face hub, or the path of a local folder."""
    revision: str | None
    """The commit or branch on the hub. None means that `name` is a local folder."""
    format: str
    """The format of the model's tool calls, or "auto" to tell it from the chat template."""
    fingerprint: str | None = None
    """A hash of a local folder's files, so that changed weights count as another model."""


def setup(wheel: Wheel, context: StageContext, out: Path) -> None:
    """Download a benchmark's pinned wheel, and check its hash.

    Reads no inputs. Writes the wheel's unpacked files.
    """
    unpack_wheel(wheel.package, wheel.version, wheel.sha256, out)


def bundled(settings: Section, context: StageContext, out: Path) -> None:
    """Do nothing. This stands in for the download step of a benchmark that ships with turncredit.

    Reads no inputs, and writes no files.
    """


def own_benchmark(settings: OwnBenchmarkSettings, context: StageContext, out: Path) -> None:
    """Check that a benchmark which the user wrote loads, and can start its first task.

    Reads no inputs. Writes `benchmark.json`, which points later stages to the user's file.
    """
    benchmark = OwnBenchmark(**dict(settings))
    for task_id in list(benchmark.task_facts())[:1]:
        benchmark.environment(task_id)
    pointer = settings.model_dump(exclude_defaults=True)
    (out / POINTER_FILE).write_bytes(to_json(pointer, POINTER_FORMAT))


def model(settings: FetchSettings, context: StageContext, out: Path) -> None:
    """Download a pretrained model, and check that its chat template can carry tool calls.

    Reads no inputs. Writes `model.json`, which points to the weights. The weights themselves stay
    in the Hugging Face cache, or in the user's folder.
    """
    from turncredit.policies.chat.template import ChatTemplate  # slow to import

    folder = fetch_model(settings.name, settings.revision, out)
    ChatTemplate(folder, settings.name, settings.format)
