"""The files of a new study (a user's project folder), in this release and in earlier ones."""

import tarfile
from collections import defaultdict
from pathlib import Path

from turncredit.workflow.location import STUDY_FILES

Files = dict[str, bytes]  # by path within the study

# One folder for each release, oldest first. tests/released/README.md says how to add one.
_EARLIER_RELEASES = Path(__file__).with_name("earlier_releases.tar.xz")
_COPIED = ("config", "paper", "examples", "workflow/profiles")
_WRITTEN = {
    "Snakefile": (
        "from turncredit.workflow.location import SNAKEFILE\n\n\n"
        "# The installed package's own rules, which therefore always match its code.\n"
        "include: SNAKEFILE\n\n\n"
        "rule everything:\n    input:\n        rules.all.input,\n"
    ),
    ".gitignore": (
        "/.snakemake/\n/data\n/logs/\n/resources/\n/runs/\n"
        "/results/*\n!/results/reference/\n__pycache__/\n"
    ),
    ".gitattributes": "/results/reference/** -text\n",
    ".dvcignore": ".partial-*\n/.venv*\n/.snakemake\n/runs\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}


def shipped_files() -> Files:
    """Return the content of every file that `turncredit init` writes, by its relative path."""
    files = {name: text.encode() for name, text in _WRITTEN.items()}
    for folder in (STUDY_FILES / name for name in _COPIED):
        for file in sorted(folder.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                files[file.relative_to(folder.parent).as_posix()] = file.read_bytes()
    return files


def earlier_releases() -> list[Files]:
    """Return the files that `turncredit init` wrote in each earlier release, oldest first."""
    releases: dict[str, Files] = defaultdict(dict)
    with tarfile.open(_EARLIER_RELEASES) as archive:
        for entry in archive:
            if stream := archive.extractfile(entry):
                release, _, name = entry.name.partition("/")
                releases[release][name] = stream.read()
    return list(releases.values())
