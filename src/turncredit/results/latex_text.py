"""Any text, escaped so that every LaTeX engine sets it as text."""

import re
import unicodedata

_LETTERS = dict(zip("ßæÆœŒøØłŁı", ("ss", "ae", "AE", "oe", "OE", *"oOlLi"), strict=True))
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # In braces, since at the start of a row they would be read as an option of the line break.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "},
    **{"−": "$-$", "–": "--", "τ": r"$\tau$", "²": "$^2$", "✗": r"$\times$"},
    **{"×": r"$\times$", "±": r"$\pm$", "→": r"$\to$", "≤": r"$\leq$", "≥": r"$\geq$", "—": "---"},
    **{"`": r"\`{}", '"': r"\texttt{\char34}", "‘": "{`}", "’": "{'}", "“": "{``}", "”": "{''}"},
    **{"Δ": r"$\Delta$", "Σ": r"$\Sigma$", "\t": " ", "\r": " ", "\xa0": "~"},
    **{letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()},
}
# Each combining mark, and the command that sets it.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0331",
        "`'^~=u.\"rHvdcb",
        strict=True,
    )
)


def latex_escaped(text: str) -> str:
    """Escape text for LaTeX, in ASCII. A character that LaTeX lacks is given by its number."""
    # Or -- would be set as a dash, and two apostrophes as a quotation mark.
    pieces = re.split(r"(?<=-)(?=-)|(?<=')(?=')", unicodedata.normalize("NFC", text))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)


def _character(character: str) -> str:
    if character in _ESCAPES or " " <= character <= "~":
        return _ESCAPES.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and marks and _ACCENTS.keys() >= set(marks)):
        return f"{{[U+{ord(character):04X}]}}"
    for mark in marks:
        letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
    return letter
