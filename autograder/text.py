"""Text as people save it, made safe to parse and to show."""

import codecs
import re
import unicodedata

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes, fallback: str = "cp1252") -> str:
    """Decode a saved file, whatever its byte-order mark and line endings."""
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), None)
    if encoding is None and b"\0" in data[:2]:  # UTF-16 saved without its mark
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        text = data.decode(encoding or fallback, errors="replace")
    return re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a\0"))


def printable(text: str) -> str:
    """Spell out control characters, so that untrusted text cannot drive a terminal."""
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
