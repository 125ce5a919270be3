"""Store a run's uncommitted git changes with its outputs, and find secrets in older ones.

Outputs get shared, so only changes to the files that their cache keys cover are stored.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from turncredit.credentials import credentials_in, holds_credential
from turncredit.settings.public_logs import committed_measures
from turncredit.store.artifact import Artifact, digest_of
from turncredit.store.inventory import DATA, artifacts_under, readable_records, rule_of
from turncredit.store.keys import SOURCE_ROOT, code_digests
from turncredit.store.machine import changed_files, diff_of, head_commit
from turncredit.store.making import Store
from turncredit.store.precedence import committed_plan, registration_file
from turncredit.store.record import Record
from turncredit.syntax import module_file

DIFF_FILE = "changes.diff"

_MAX_DIFF_CHARACTERS = 10_000_000
# These modules and the rules work out the settings that keys hold.
_PLANNERS = ("turncredit.workflow.run", "turncredit.workflow.target_settings")
_GENERAL_SETTINGS = ("config", "arms", "claims", "public_logs")
_BINARY = re.compile(r"^Binary files ", re.MULTILINE)  # for which `git apply` refuses a whole diff
_DIFF_HEADER = re.compile(r'^diff --git .* "?b/(.*?)"?$', re.MULTILINE)


def store_checkout(data: Path, artifacts: Collection[Artifact]) -> dict[str, Any]:
    """Return the git state to record with these outputs, and store any uncommitted diff.

    The diff is stored once, under `data`, which is data/SCALE/. The result names its folder, the
    commit, and the pre-registered plan in that commit.
    """
    commit, scale = head_commit(), data.name
    git = {"commit": commit, "diff_truncated": False, "registration": committed_plan(scale)}
    patches, left_out = _keyed_changes(scale, artifacts) if commit else ({}, [])
    if not (patches or left_out):
        return git | {"changes": None}
    # `git apply` passes over the lines before the first patch.
    diff = "".join([*(f"Changed, and not stored: {n!r}\n" for n in left_out), *patches.values()])
    settings = {"digest": digest_of(diff), "keyed_files": list(patches)}
    changes = Artifact(data / "changes" / "diff", "changes", settings, {})

    def write(out: Path) -> None:
        (out / DIFF_FILE).write_bytes(diff.encode(errors="surrogateescape"))

    if not changes.path.is_dir():
        Store({"device": "cpu"}).create(changes, write)
    return git | {"diff_truncated": bool(left_out), "changes": changes.path.as_posix()}


def _keyed_changes(scale: str, artifacts: Collection[Artifact]) -> tuple[dict[str, str], list[str]]:
    """Return a patch for each uncommitted file on which these outputs depend, by its name.

    Also returns the names of such files that get no patch: the private, binary or huge ones.
    """
    patches, left_out = {}, []
    changed = changed_files()
    sources = _keyed_sources(scale, artifacts) if changed else set()
    data = _named_under("files", artifacts) if changed else set()
    for name, is_tracked in changed.items():
        file = Path(name).resolve()
        if file not in sources and file not in data:
            continue
        is_hidden = any(part.startswith(".") for part in Path(name).parts)
        # A scheme must list every file that it opens, and one of them may hold a judge's key.
        is_private = is_hidden or not (is_tracked or file in sources)
        patch = None if is_private else diff_of(name, is_tracked)
        if patch is not None and _can_be_stored(patch):
            patches[name] = patch
        else:
            left_out.append(name)
    return patches, left_out


def _can_be_stored(patch: str) -> bool:
    too_long = len(patch) > _MAX_DIFF_CHARACTERS
    return not (too_long or _BINARY.search(patch) or holds_credential(patch))


def _keyed_sources(scale: str, artifacts: Collection[Artifact]) -> set[Path]:
    """Return the files of settings and code, ours and the user's, on which these outputs depend."""
    modules = {*code_digests(_PLANNERS), *(module for a in artifacts for module in a.code)}
    files = [module_file(module, SOURCE_ROOT) for module in modules]
    files += [Path("config", f"{name}.yaml") for name in (*_GENERAL_SETTINGS, f"scales/{scale}")]
    files += [registration_file(scale), Path("Snakefile"), *Path("workflow").glob("rules/*.smk")]
    public = (artifact for artifact in artifacts if rule_of(artifact.path) == "public_logs")
    files += [committed_measures(artifact.settings["benchmark"]) for artifact in public]
    return {file.resolve() for file in files if file} | _named_under("sources", artifacts)


def _named_under(setting: str, artifacts: Iterable[Artifact]) -> set[Path]:
    """Return the paths that these outputs' settings list, with their hashes, under `setting`."""
    hashes = (artifact.settings.get(setting) for artifact in artifacts)
    names = {name for by_name in hashes if isinstance(by_name, Mapping) for name in by_name}
    return {Path(name).resolve() for name in names}


def is_dirty(record: Record) -> bool:
    """Return whether an output was made with uncommitted changes, or with no commit at all."""
    checkouts = (record["git"], record.get("adopted", record)["git"])
    return any(not git["commit"] or git.get("changes") or git.get("diff") for git in checkouts)


def is_unfiltered(changes: Record) -> bool:
    """Return whether a stored diff of uncommitted changes may include the user's private files.

    `changes` is the diff's record.json. Earlier releases stored the whole diff, and not just that
    of the files on which the outputs depend.
    """
    return "keyed_files" not in changes["settings"]


def files_in(diff: str) -> list[str]:
    """Return the names of the files that a diff changes."""
    return _DIFF_HEADER.findall(diff)


def private_leftovers() -> Iterator[tuple[Path, str]]:
    """Yield the folders in data/ where an earlier release may have stored something private.

    Each comes with words for what it holds: the text of uncommitted files, or a credential.
    """
    for record in readable_records(artifacts_under(DATA)):
        folder, diff = Path(record["path"]), record["git"].get("diff")
        if record["stage"] == "changes" and is_unfiltered(record) and (folder / DIFF_FILE).exists():
            diff = (folder / DIFF_FILE).read_text("utf-8", "replace")
        if diff:
            yield folder, f"the text of {', '.join(files_in(diff))}"
        given = {"--config": record["run"].get("overrides"), "settings": record["settings"]}
        for path in credentials_in(given | {"machine": record["machine"]}):
            yield folder, f"a credential in {'.'.join(path)}"
