"""The error that users see as one message, without a traceback."""


class InputError(Exception):
    """A file or setting is wrong. The message names the file and the cause."""
