"""The schema of config/public_logs.yaml: other people's logs, pinned by address and hash."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from turncredit.section import Index, Name, Section, Text
from turncredit.settings.layers import read_layer, validate

LIST_FILE = "public_logs.yaml"

Url = Annotated[str, Field(pattern=r"^https?://\S+[^/\s]$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class PublicLog(Section):
    """One published result file of a real model on a benchmark."""

    policy: str
    """The name of the model that played the episodes."""
    credit: str
    """Who published the log."""
    licence: str
    """The licence under which the log was published."""
    files: Annotated[dict[Url, Sha256], Field(min_length=1)]
    """The URL of each file, with its SHA-256. On BFCL, give the score file too."""
    dropped_task: Index | None = None
    """The number of a task that the benchmark has since removed, renumbering those after it."""
    paper_model: bool = False
    """Whether the policy is one of the paper's models, or a later release of one. Table 2 pools the
    logs that are so marked."""


class Supply(Section):
    """Where other people's published logs of episodes come from: a folder, or else a download.

    If neither is available, our committed measurements are used, which give the same numbers.
    """

    folder: Text | None = None
    """A local folder that holds the logs."""
    download: bool = True
    """Whether a missing log may be downloaded. `TURNCREDIT_OFFLINE=1` also forbids that."""


_Benchmark = Literal["retail", "airline", "telecom", "bfcl"]
PublicLogs = dict[_Benchmark, Annotated[dict[Name, PublicLog], Field(min_length=1)]]


def read_public_logs(config: Path) -> dict[str, dict[str, PublicLog]]:
    """Read a config folder's list of public logs, by benchmark and name. The list may be absent."""
    file = config / LIST_FILE
    return dict(validate(PublicLogs, [read_layer(file)]).items()) if file.exists() else {}


def committed_measures(benchmark: str) -> Path:
    """Return the committed file of measurements that stands in for a benchmark's public logs."""
    return Path("config", "public_logs", f"{benchmark}.parquet")
