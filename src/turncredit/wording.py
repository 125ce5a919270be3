"""Format counts, lists and untrusted text for messages that people read."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Write a count with its noun in the right number, such as `1 seed` or `1,200 seeds`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int = 10, separator: str = ", ") -> str:
    """Join the first `most` items into a list for a message, and say how many more there are."""
    more = [f"and {len(items) - most:,} more"] if len(items) > most else []
    return separator.join([*items[:most], *more])


def printable(text: str) -> str:
    """Escape control characters, so that text from a model or a log cannot steer the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
