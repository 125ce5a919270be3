"""Files that are pinned by their hash: found in a folder, or downloaded once."""

import hashlib
import logging
import os
from pathlib import Path
from urllib.parse import urlsplit

from turncredit.errors import InputError, naming_file
from turncredit.store.atomic import write_atomically
from turncredit.store.record import sha256_of

log = logging.getLogger(__name__)

CACHE = Path("resources", "downloads")
_TIMEOUT_SECONDS = 10  # of silence


def is_offline() -> bool:
    """Return whether the user has forbidden downloads, by TURNCREDIT_OFFLINE."""
    return os.environ.get("TURNCREDIT_OFFLINE", "") not in ("", "0")


def by_hash(folder: Path) -> dict[str, Path]:
    """Map the SHA-256 of each JSON file under a folder to its path."""
    if not folder.is_dir():
        log.warning("%s: no such folder", folder)
    with naming_file(folder):
        return {sha256_of(file): file for file in folder.rglob("*.json") if file.is_file()}


def downloaded(url: str, sha256: str) -> Path | None:
    """Return the cached copy of a URL, fetching it if need be. None if it cannot be fetched.

    A file with another hash is an error.
    """
    import requests  # slow to import

    file = CACHE / sha256
    if file.is_file():
        if sha256_of(file) != sha256:
            raise InputError(f"{file}: no longer the file from {url}. Delete it")
        return file
    if is_offline():
        return None
    try:
        response = requests.get(url, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
    except requests.RequestException as error:
        log.info("%s: %s", url, error)
        log.warning("could not download from %s (%s)", urlsplit(url).hostname, type(error).__name__)
        return None
    if (found := hashlib.sha256(response.content).hexdigest()) != sha256:
        raise InputError(f"{url}: its SHA-256 is {found}, but config pins {sha256}")
    write_atomically(file, response.content)
    return file
