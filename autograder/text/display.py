"""Text for people to read, safe to print whoever wrote it."""

import difflib
import unicodedata
from collections.abc import Iterable


def printable(text: str) -> str:
    """Spell out control characters, so that untrusted text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if char not in "\n\t" and unicodedata.category(char) in ("Cc", "Cf", "Cs")
        else char
        for char in text
    )


def clip(text: str, limit: int) -> str:
    """Printable text of about `limit` characters at most, keeping both ends."""
    half = limit // 2
    if len(text) > limit:
        text = f"{text[:half]} [...] {text[-half:]}"
    text = printable(text)
    return text if len(text) <= limit + 7 else f"{text[:half]} [...] {text[-half:]}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('ch') else 's'}"


def suggest(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    close = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.75)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."
