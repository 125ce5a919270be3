"""Recognise an API key or a password in a setting or a text.

Settings and git diffs are stored with a run's results, so they must hold no such secret.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_NAME = (
    r"(?:api[-_]?keys?|(?:access|private|secret)[-_]key|secret|pass(?:w(?:or)?d|phrase)"
    r"|authorization|(?:access|api|auth|bearer|github|hf|hub)[-_]?token)"
)
_SHORT_OPTION = r"(?<=--)(?:token|api[-_]ke?|hf[-_]t[a-z]*)"  # vLLM accepts abbreviations
# A password may hold a slash, where it does not begin like a port.
_USER_OF_A_URL = r"(?<=://)(?:[^/\s:@\[]+:(?!\d+[/?])\S{1,200}|[^/\s]+)@"
_CREDENTIAL = re.compile(
    "|".join(
        [
            rf"{_NAME}[\"']?[ \t]*[:=][ \t]*\S",  # as a setting, a variable or a header
            rf"--[\w-]{{0,40}}?(?:{_NAME}|{_SHORT_OPTION})[\"',=\s]+(?!--)\S",  # as an option
            _USER_OF_A_URL,
            r"://\S{1,2000}[?&][\w-]{0,40}(?:token|key|sig|signature)=",  # in a URL's query
            r"\b(?:hf_|ghp_|github_pat_)[a-z\d]{20}|\bsk-[\w-]{30}",  # by its issuer's prefix
            r"(?:token[\"']?[ \t]*[:=][ \t]*[\"']?|bearer )[\w-]{24}",  # too long for a model's
            # A run of letters and digits that is too long for the name of a column.
            r"[-_](?:key|token)[\"']?[ \t]*[:= ][ \t]*[\"']?[\w-]{0,20}?(?=[a-z]*\d)[a-z\d]{20}",
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY",
        ]
    ),
    re.IGNORECASE,
)
_PRIVATE_PART_OF_A_URL = re.compile(rf"{_USER_OF_A_URL}|\?[\w-]+=\S+")


def without_url_secrets(message: str) -> str:
    """Remove the user, the password and the query from every URL in a message."""
    return _PRIVATE_PART_OF_A_URL.sub("", message)


def holds_credential(text: str) -> bool:
    """Whether the text holds something in one of the usual forms of an API key or a password."""
    return _CREDENTIAL.search(text) is not None


def shareable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings without the top-level sections in which a credential appears."""
    private = {path[0] for path in credentials_in(settings)}
    return {key: value for key, value in settings.items() if key not in private}


def credentials_in(values: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """Search nested settings, and yield the path of keys to each value that holds a credential."""
    if isinstance(values, Mapping):
        for number, (key, value) in enumerate(values.items(), start=1):
            if holds_credential(str(key)):  # the key may be a URL, which must not be shown
                yield (*path, f"entry {number}")
            else:
                yield from credentials_in(value, (*path, str(key)))
    elif isinstance(values, list | tuple):
        if _is_private(path, " ".join(str(v) for v in values if isinstance(v, str | int))):
            yield path
        for value in values:
            if isinstance(value, Mapping | list | tuple):
                yield from credentials_in(value, path)
    elif type(values) in (str, int) and _is_private(path, str(values)):
        yield path


def _is_private(path: tuple[str, ...], value: str) -> bool:
    return holds_credential(f"{''.join(path[-1:])}: {value}")
