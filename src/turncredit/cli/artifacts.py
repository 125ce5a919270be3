"""`turncredit pull`, `prune` and `discard`: adding to data/, and removing from it."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from turncredit.cli.project import in_project
from turncredit.errors import CHECK_FAILED
from turncredit.store.atomic import sole_writer
from turncredit.store.pull import pull_snapshot, recoverable
from turncredit.wording import counted, listed, printable
from turncredit.workflow.removal import bytes_in, remove, stale_artifacts, with_descendants

Yes = Annotated[bool, typer.Option("--yes", help="Remove them without asking.")]


def pull() -> None:
    """Restore cached outputs to data/ from the DVC snapshot, and keep everything that is there."""
    with in_project(), sole_writer():
        pulled = pull_snapshot()
    print(
        f"Added {counted(len(pulled.added), 'artifact')} and repaired {len(pulled.repaired)}; "
        f"{len(pulled.present)} were here already."
    )
    for scale in sorted({folder.parts[1] for folder in (*pulled.added, *pulled.repaired)}):
        command = f"snakemake --cores all results/table2.csv --config scale={scale}"
        print(f"If the code and settings are the snapshot's, this takes seconds: {command}")
    if pulled.conflicting:
        print(
            f"Left out {len(pulled.conflicting)}, which rest on other bytes than yours under the "
            "same keys. To take the snapshot's instead, run this and pull again:\n"
            + shlex.join(["turncredit", "discard", *sorted(pulled.contested)])
        )
    if pulled.unavailable:
        print(printable("Could not restore:\n  " + listed(pulled.unavailable, separator="\n  ")))
        print(printable(pulled.fetch_failure or "The cache lacks them."))
        print("The workflow makes again whichever of them it needs.")
        raise typer.Exit(CHECK_FAILED)


def prune(
    scale: Annotated[str, typer.Argument(help="The one scale to tidy.")], yes: Yes = False
) -> None:
    """List the outputs in data/SCALE/ that nothing needs any more, and offer to remove them."""
    with in_project(), sole_writer():
        if stale := stale_artifacts(scale):
            _offer_removal(stale, yes)
        else:
            print(f"The scale {scale} has no stale artifacts.")


def discard(
    paths: Annotated[list[Path], typer.Argument(help="Artifacts, or folders of them, in data/.")],
    yes: Yes = False,
) -> None:
    """List these outputs in data/ and all that was made from them, and offer to remove them."""
    with in_project(*paths) as named, sole_writer():
        _offer_removal(with_descendants(named), yes)


def _offer_removal(paths: Sequence[Path], yes: bool) -> None:
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[path.parent].append(path.name)
    for folder, names in by_folder.items():
        print(printable("\n  ".join([f"{folder}/", *names])))
    print(
        f"{counted(len(paths), 'artifact')}, {decimal(sum(map(bytes_in, paths)))}. "
        f"`turncredit pull` could bring back {recoverable(paths)} of them."
    )
    if yes or (sys.stdin.isatty() and typer.confirm("Remove them?")):
        remove(paths)
        print("Removed.")
    else:
        print("Nothing was removed. With --yes, they are.")
