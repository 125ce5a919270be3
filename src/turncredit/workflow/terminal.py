"""What a run prints. One line of progress stands in for Snakemake's account of each job."""

import logging
from collections.abc import Callable
from threading import Lock
from typing import Any

from rich.console import Console
from rich.text import Text
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from turncredit.wording import printable

console = Console(stderr=True)
_NOTES = (
    *("Select jobs", "Execute ", "Using shell", "Elapsed time", "Complete log"),
    "WorkflowError:\nAt least one job did not complete",  # said after Ctrl-C too
)
_said: set[str] = set()
_saying = Lock()


class JobFailed(Exception):
    """A job has failed, and the user has been told why."""


def say(message: str) -> None:
    """Print a message above the progress line. Jobs that meet the same fault print it once."""
    with _saying:
        if message not in _said:
            console.print(Text(printable(message)), soft_wrap=True)
        _said.add(message)


def follow_snakemake(workflow: Any, on_dry_run: Callable[[], None]) -> None:
    """Hide Snakemake's notes on scheduling, and call `on_dry_run` once a dry run knows its jobs.

    Snakemake has no hook for a dry run, so we go by its log. `--verbose` hides nothing.
    """
    waiting = [on_dry_run]

    def is_shown(record: logging.LogRecord) -> bool:
        if workflow.dryrun and waiting and getattr(record, "event", None) == LogEvent.RUN_INFO:
            waiting.pop()()
        message = record.getMessage()
        is_note = message.startswith(_NOTES)
        return workflow.output_settings.verbose or not (is_note or JobFailed.__name__ in message)

    logger.addFilter(is_shown)
