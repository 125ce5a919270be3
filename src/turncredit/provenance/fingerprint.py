"""One hash of a folder's large files, without reading them again on every run."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from turncredit.provenance.artifact import digest_of
from turncredit.provenance.atomic import write_atomically
from turncredit.provenance.lock import STATE
from turncredit.provenance.record import sha256_of


def fingerprint(folder: Path, patterns: Iterable[str]) -> str:
    files = sorted({file for pattern in patterns for file in folder.glob(pattern)})
    # Unlike the modification time, the change time cannot be set back.
    stats = [(str(f.resolve()), f.stat().st_size, f.stat().st_ctime_ns) for f in files]
    remembered = STATE / "fingerprints" / digest_of([[f.name for f in files], stats])
    with suppress(OSError, ValueError):
        return str(json.loads(remembered.read_bytes()))
    digest = digest_of({file.name: sha256_of(file) for file in files})
    write_atomically(remembered, json.dumps(digest).encode())
    return digest
