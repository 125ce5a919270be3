"""`turncredit init` and `freeze`: lay out a study, and register its plan before it runs."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from turncredit.cli.project import in_project
from turncredit.errors import InputError
from turncredit.registration import freeze as freezing
from turncredit.settings.study import load_study
from turncredit.store.atomic import write_atomically
from turncredit.store.precedence import committed_plan, registration_file
from turncredit.wording import counted, listed, printable
from turncredit.workflow.location import STUDY_FILES
from turncredit.workflow.status import artifact_of

_COPIED = {
    "config": "config",
    "paper": "paper",
    "examples": "examples",
    "workflow/profiles": "profiles",
}
_WRITTEN = {
    "Snakefile": (
        "from turncredit.workflow.location import SNAKEFILE\n\n\n"
        "# The installed package's own rules, which therefore always match its code.\n"
        "include: SNAKEFILE\n\n\n"
        "rule everything:\n    input:\n        rules.all.input,\n"
    ),
    ".gitignore": (
        "/.snakemake/\n/data\n/logs/\n/resources/\n/results/*\n!/results/reference/\n__pycache__/\n"
    ),
    ".gitattributes": "/results/reference/** -text\n",
    ".dvcignore": ".partial-*\n/.venv*\n/.snakemake\n",
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
}


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if missing.")]) -> None:
    """Lay out a study: its Snakefile, its configuration and the report's source."""
    files = dict(_files())
    try:
        present = [name for name in files if (folder / name).exists()]
        own = [name for name in present if (folder / name).read_bytes() != files[name]]
        if clashes := [name for name in own if not name.startswith(".")]:
            raise InputError(f"{folder}: has its own {listed(clashes, 3)}. Nothing was written")
        for name in files.keys() - present:
            write_atomically(folder / name, files[name])
    except OSError as error:
        raise InputError(f"{error.filename or folder}: {error.strerror}") from error
    for name in own:
        print(f"Kept your {name}. The study's own would hold: {' '.join(_WRITTEN[name].split())}")
    print(
        printable(f"{folder} is a study. For a first look:\n  cd {shlex.quote(str(folder))}\n")
        + "  snakemake --cores all results/table2.csv --config scale=smoke\n"
        "Run `git init` and commit there too: records name the commit, and snapshots need git."
    )


def _files() -> Iterator[tuple[str, bytes]]:
    yield from ((name, text.encode()) for name, text in _WRITTEN.items())
    for source, target in _COPIED.items():
        for file in sorted((STUDY_FILES / source).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                name = Path(target, file.relative_to(STUDY_FILES / source))
                yield name.as_posix(), file.read_bytes()


def freeze(
    scale: Annotated[str | None, typer.Argument(help="By default, that of config.yaml.")] = None,
) -> None:
    """Register a scale's claims, seeds, margins and settings under a hash, before running them."""
    with in_project():
        study = load_study(Path("config"), {"only": None} | ({"scale": scale} if scale else {}))
        frozen, changed = freezing.freeze(study, lambda: artifact_of("pilot", study.run.scale))
        is_committed = committed_plan(frozen.scale) == frozen.name
    file, claims = registration_file(frozen.scale), counted(len(frozen.plan["claims"]), "claim")
    print(f"{file}: {claims}, plan {frozen.name}, frozen {frozen.history[-1].frozen}.")
    print(f"New or changed: {listed(changed, 5)}." if changed else "No claim has changed.")
    if late := frozen.too_late:
        print(f"These stay exploratory, since their results existed already: {listed(late, 5)}.")
    if not is_committed:
        print("Commit the file before you run: a plan counts only from its commit.")
