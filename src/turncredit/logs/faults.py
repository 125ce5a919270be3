"""The errors and remarks about a faulty log or episode that several log readers share."""

from pathlib import Path

from turncredit.errors import InputError

UNANSWERED = "the model never answered"
RESULT_DIFFERS = "a logged tool result differs on replay"
UNKNOWN_TOOL = "a call to a tool that the installed release lacks: {}"


class NotALog(InputError):
    """A file has no episodes to measure. A file that was only found in a folder is passed over."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class BadEpisode(Exception):
    """One episode cannot be measured. It is skipped, and counted under this error's message."""
