"""`turncredit init`, `upgrade` and `freeze`: start a study, renew its files, pre-register it."""

import shlex
from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from turncredit.cli.project import in_project
from turncredit.errors import CHECK_FAILED, InputError, naming_file
from turncredit.registration import freeze as freezing
from turncredit.registration.file import read_registration
from turncredit.scaffold.files import shipped_files
from turncredit.scaffold.upgrade import upgrade_study
from turncredit.settings.study import load_study
from turncredit.store.atomic import sole_writer, write_atomically
from turncredit.store.precedence import committed_plan, registration_file
from turncredit.wording import counted, listed, printable
from turncredit.workflow.status import artifact_of


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if missing.")]) -> None:
    """Start a study in a folder: write its Snakefile, its configuration and the report's source."""
    files = shipped_files()
    with naming_file(folder):
        present = [name for name in files if (folder / name).exists()]
        edited = [name for name in present if (folder / name).read_bytes() != files[name]]
        if clashes := [name for name in edited if not name.startswith(".")]:
            raise InputError(
                f"{folder}: has its own {listed(clashes, 3)}. Nothing was written. "
                "For a study of an earlier release, run `turncredit upgrade`"
            )
        for name in files.keys() - present:
            write_atomically(folder / name, files[name])
    for name in edited:
        lines = " ".join(files[name].decode().split())
        print(f"Kept your {name}. The study's own would hold: {lines}")
    print(
        printable(f"{folder} is a study. For a first look:\n  cd {shlex.quote(str(folder))}\n")
        + "  snakemake --cores all results/table2.csv --config scale=smoke\n"
        "Run `git init` and commit there too: records name the commit, and snapshots need git."
    )


def upgrade(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The study's root.")] = Path(),
) -> None:
    """Bring a study of an earlier release up to date, and keep your own settings and data."""
    with naming_file(folder):
        if not (folder / "config/config.yaml").is_file():
            raise InputError(f"{folder}: not a study, since it has no config/config.yaml")
        with chdir(folder):
            report = upgrade_study()
    lines = [*(report.done or ["No file needed a change."]), *(f"TO DO {s}" for s in report.to_do)]
    print(printable("\n".join(lines)))
    if report.to_do:
        raise typer.Exit(CHECK_FAILED)


def freeze(
    scale: Annotated[str | None, typer.Argument(help="By default, that of config.yaml.")] = None,
) -> None:
    """Pre-register a scale's predictions, seeds and settings under a hash, before running them.

    A scale is a preset in config/scales/, such as laptop. The file to commit goes to
    config/registered/.
    """
    with in_project(), sole_writer():
        study = load_study(Path("config"), {"only": None} | ({"scale": scale} if scale else {}))
        earlier = read_registration(study.run.scale)
        frozen, changed = freezing.freeze(study, lambda: artifact_of("pilot", study.run.scale))
        is_committed = committed_plan(frozen.scale) == frozen.name
    file, claims = registration_file(frozen.scale), counted(len(frozen.plan["claims"]), "claim")
    print(f"{file}: {claims}, plan {frozen.name}, frozen {frozen.history[-1].frozen}.")
    print(f"New or changed: {listed(changed, 5)}." if changed else "No claim has changed.")
    known = set(earlier.too_late if earlier else ()) - set(changed)
    if late := [claim for claim in frozen.too_late if claim not in known]:
        print(f"These stay exploratory, since their results existed already: {listed(late, 5)}.")
    if not is_committed:
        print("Commit the file before you run: a plan counts only from its commit.")
