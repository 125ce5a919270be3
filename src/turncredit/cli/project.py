"""Find the root of the study (the folder with the Snakefile) that a command is about."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from turncredit.errors import InputError


@contextmanager
def in_project(*paths: Path) -> Iterator[list[Path]]:
    """Change to the folder with the Snakefile, at or above the first path or the current folder.

    Yields the given paths, made relative to that root.
    """
    # Links are not followed, since data/ may be one to a larger disk.
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    starts = [*absolute[:1], Path.cwd()]
    roots = (folder for start in starts for folder in (start, *start.parents))
    root = next((folder for folder in roots if (folder / "Snakefile").is_file()), None)
    if root is None:
        raise InputError(f"{starts[0]}: not in a turncredit study, whose root has a Snakefile")
    with chdir(root):
        yield [path.relative_to(root) if path.is_relative_to(root) else path for path in absolute]
