"""How an entry point ends on bad input: one message, and exit status 2."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from turncredit.errors import InputError


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
