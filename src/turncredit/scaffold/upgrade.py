"""Bring the files of a study that an earlier release laid out up to date, and lose nothing."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from turncredit.errors import InputError
from turncredit.scaffold.files import earlier_releases, shipped_files
from turncredit.scaffold.merge import merge_lines, merge_values, with_values
from turncredit.settings.layers import MAX_MEGABYTES, read_layer
from turncredit.settings.study import load_study
from turncredit.store.atomic import write_atomically
from turncredit.text_file import read_text
from turncredit.wording import counted, listed

_DEFAULT_PROFILE = "profiles/default/profile.yaml"
_RETIRED_PROFILE_KEYS = ("rerun-triggers", "ignore-incomplete", "keep-going")


@dataclass
class Report:
    """What an upgrade did, and what it left for the user to do, with one line for each thing."""

    done: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)


def upgrade_study() -> Report:
    """Upgrade the study in the current folder. Only the files that `init` writes are touched.

    A file that the user has not changed is replaced. An edited one is merged if that is safe,
    and otherwise kept. Afterwards every scale is loaded, and any fault is reported.
    """
    shipped, report = shipped_files(), Report()
    present = {name: Path(name).read_bytes() for name in shipped if Path(name).exists()}
    releases = [shipped, *reversed(earlier_releases())]
    # The study was laid out by the release with which it has the most files in common.
    base = max(releases, key=lambda files: len(files.items() & present.items()))
    edited = [n for n in present if all(files.get(n) != present[n] for files in releases)]
    for name in edited:
        if base.get(name) != shipped[name] or name == _DEFAULT_PROFILE:
            _upgrade_edited(Path(name), base.get(name), shipped[name], report)
    # These come last, so that an interrupted upgrade still finds the release that it started from.
    stale = [name for name in present if name not in edited and present[name] != shipped[name]]
    missing = [name for name in shipped if name not in present]
    for verb, names in (("Replaced", stale), ("Added", missing)):
        for name in names:
            write_atomically(Path(name), shipped[name])
        if names:
            report.done.append(f"{verb} {counted(len(names), 'file')}: {listed(names, 50)}.")
    report.to_do += _faults_in_config()
    return report


def _faults_in_config() -> list[str]:
    scales_by_fault = defaultdict(list)
    for scale in sorted(Path("config/scales").glob("*.yaml")):
        try:
            load_study(Path("config"), {"scale": scale.stem})
        except InputError as error:
            scales_by_fault[str(error)].append(scale.stem)
    return [f"{fault}. This stops the scales: {listed(s)}." for fault, s in scales_by_fault.items()]


def _upgrade_edited(file: Path, base: bytes | None, new: bytes, report: Report) -> None:
    if file.parent == Path("config/registered"):
        report.done.append(
            f"Kept your registration {file}. A claim whose settings have changed is exploratory "
            f"until you run `turncredit freeze {file.stem}` and commit."
        )
        return
    try:
        merged = _merge(file, base, new).encode()
    except InputError as error:
        copy = _write_beside(file, new, "new")
        report.to_do.append(f"{error}. It was kept. Merge this release's {copy} into it.")
        return
    if merged != file.read_bytes():
        backup = _write_beside(file, file.read_bytes(), "bak")
        write_atomically(file, merged)
        report.done.append(f"Merged your edits into {file}. Check it, and then delete {backup}.")


def _merge(file: Path, base: bytes | None, new: bytes) -> str:
    """Return the user's file with this release's changes, or raise an error if that is not safe."""
    user = read_text(file, MAX_MEGABYTES)
    if file.name.endswith("ignore"):
        known = {*user.splitlines(), *(base or b"").decode().splitlines()}
        added = [line for line in new.decode().splitlines() if line not in known]
        return "".join(f"{line}\n" for line in (*user.splitlines(), *added))
    if base is None or file.suffix == ".parquet":
        raise InputError(f"{file}: this release has another file of that name")
    text, is_complete = merge_lines(base.decode(), user, new.decode())
    if file.suffix != ".yaml":
        if not is_complete:
            raise InputError(f"{file}: you and this release have changed the same lines")
        return text
    values = merge_values(yaml.safe_load(base), read_layer(file).values, yaml.safe_load(new))
    if file == Path(_DEFAULT_PROFILE):
        values = {key: value for key, value in values.items() if key not in _RETIRED_PROFILE_KEYS}
    # The merge of lines keeps the user's comments, but counts only if it gives the right settings.
    for candidate in (text, with_values(new.decode(), values)):
        with TemporaryDirectory() as folder, suppress(InputError):
            Path(folder, file.name).write_bytes(candidate.encode())
            if read_layer(Path(folder, file.name)).values == values:
                return candidate
    raise InputError(f"{file}: your settings cannot be written into this release's file")


def _write_beside(file: Path, content: bytes, suffix: str) -> Path:
    """Store a version of a file beside it, under a name that no other version can have."""
    copy = file.with_name(f"{file.name}.{hashlib.sha256(content).hexdigest()[:8]}.{suffix}")
    if not copy.exists():
        write_atomically(copy, content)
    return copy
