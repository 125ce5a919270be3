"""The error for a fault that the user can mend, which ends a command without a traceback."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from turncredit.wording import printable

CHECK_FAILED = 1
BAD_INPUT = 2

# Matched as text, since safetensors and PyTorch wrap the system's error in types of their own.
_DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class InputError(Exception):
    """A file or setting is wrong. The message names the file and the cause."""


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Turn an OSError within the block into an InputError that names its file, or else `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}") from error


@contextmanager
def exit_with_message() -> Iterator[None]:
    """Turn an InputError or a full disk, within the block, into one message and exit status 2."""
    try:
        yield
    except Exception as error:
        if any(text in str(error) for text in _DISK_FULL):
            message = (
                "the disk is full. Free some space (`turncredit prune SCALE` finds stale "
                "artifacts), and run the same command again. Finished work is kept."
            )
        elif isinstance(error, InputError):
            message = str(error)
        else:
            raise
        print(f"error: {printable(message)}", file=sys.stderr)
        sys.exit(BAD_INPUT)
