"""Download and find a pretrained model's files, in the Hugging Face cache or a user's folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import huggingface_hub as hub  # which loads each of its parts on first use
from huggingface_hub import constants

from turncredit.credentials import without_url_secrets
from turncredit.errors import InputError
from turncredit.formats import read_json, to_json
from turncredit.settings.model import MODEL_FILES

_POINTER_FILE = "model.json"
_FORMAT = "model/1"
_WANTED: dict[str, Any] = {"allow_patterns": list(MODEL_FILES), "ignore_patterns": ["*/*"]}


def fetch_model(name: str, revision: str | None, out: Path) -> Path:
    """Download a model into the Hugging Face cache, and return the folder of its files.

    Without a revision, `name` is a local folder, and nothing is downloaded. The name and the commit
    are recorded in a JSON file in `out`, by which later steps find the weights.
    """
    folder = _download(name, revision) if revision else Path(name).expanduser()
    if not any(folder.glob("*.safetensors")):
        raise InputError(f"{name}: has no weights in safetensors, and pickles are never loaded")
    pointer = {"name": name, "commit": folder.name if revision else None}
    (out / _POINTER_FILE).write_bytes(to_json(pointer, _FORMAT))
    return folder


def model_folder(artifact: Path) -> Path:
    """Return the folder with a model's weights, given the workflow's output folder for that model.

    A model that we trained is in `artifact` itself. For a pretrained one, `artifact` holds a
    pointer to a local folder or a Hugging Face revision, which is downloaded if it is not cached.
    """
    if not (artifact / _POINTER_FILE).exists():
        return artifact
    pointer = read_json(artifact / _POINTER_FILE, _FORMAT)
    if pointer["commit"] is None:
        return Path(pointer["name"]).expanduser()
    try:  # compute nodes are often offline
        return _download(pointer["name"], pointer["commit"], local_files_only=True)
    except InputError:
        return _download(pointer["name"], pointer["commit"])


def cache_folder() -> Path:
    """Return the folder in which Hugging Face caches downloaded models."""
    return Path(constants.HF_HUB_CACHE)


def bytes_to_fetch(name: str, revision: str | None) -> int:
    """Return how many bytes of a model are still to download. Raise if the hub denies access."""
    if revision is None:
        return 0
    with suppress(InputError):
        if any(_download(name, revision, local_files_only=True).glob("*.safetensors")):
            return 0
    with _explaining_failure(name, revision):
        files = hub.snapshot_download(name, revision=revision, dry_run=True, **_WANTED)
    return sum(file.file_size or 0 for file in files if file.will_download)


def model_config(name: str, revision: str | None) -> dict[str, Any]:
    """Return a model's config.json without fetching its weights, or {} if it cannot be read."""
    with suppress(InputError, OSError, TypeError, ValueError), TemporaryDirectory() as scratch:
        file: Any = Path(name, "config.json").expanduser()
        if revision:
            with _explaining_failure(name, revision):
                file = hub.try_to_load_from_cache(name, "config.json", revision=revision)
                # Not into the cache, where the model would then seem to be.
                where: dict[str, Any] = {"revision": revision, "cache_dir": scratch}
                file = file or hub.hf_hub_download(name, "config.json", **where)
        return dict(json.loads(Path(file).read_bytes()))
    return {}


def _download(name: str, revision: str, **options: Any) -> Path:
    with _explaining_failure(name, revision):
        return Path(hub.snapshot_download(name, revision=revision, **_WANTED, **options))


@contextmanager
def _explaining_failure(name: str, revision: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's errors share no base class with its HTTP library's
        cause = without_url_secrets(str(error)).strip().partition("\n")[0][:160]
        raise InputError(
            f"{name}: cannot be fetched at {revision} ({cause}). A gated model needs its "
            "licence accepted on the hub, and `hf auth login`."
        ) from error
