"""One writer at a time in a project: a run, a pull or a removal."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from turncredit.errors import InputError

# Bookkeeping that is rebuilt from data/ whenever the Snakefile loads.
STATE = Path(".snakemake", "turncredit")


@contextmanager
def sole_writer() -> Iterator[None]:
    """The system frees this lock when its holder dies, so a killed run needs no `--unlock`."""
    STATE.mkdir(parents=True, exist_ok=True)
    lock = FileLock(STATE / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"{STATE / 'lock'}: another run or command is at work here. Wait for it to end."
        ) from None
    try:
        yield
    finally:
        lock.release()
