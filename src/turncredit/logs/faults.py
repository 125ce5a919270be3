"""The errors and remarks about a faulty log or episode that several log readers share."""

from pathlib import Path

from turncredit.errors import InputError

UNANSWERED = "the model never answered"
RESULT_DIFFERS = "a logged tool result differs on replay"
UNKNOWN_TOOL = "a call to a tool that the installed release lacks: {}"


class NotALog(InputError):
    """Raised for a file that is not a log of agent episodes in a form that we can read.

    The user sees the error if they named the file. One that was only found in a folder is skipped.
    """

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.cause = cause


class BadEpisode(Exception):
    """Raised for a logged episode that cannot be read or graded.

    The episode is skipped, and the report counts the skipped ones by this error's message.
    """
