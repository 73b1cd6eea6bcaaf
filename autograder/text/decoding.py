"""Bytes as people save them, to text."""

import json
import logging
import re

from bs4.dammit import UnicodeDammit

logging.getLogger("bs4.dammit").disabled = True  # it warns of every empty file


def decode(data: bytes, legacy: str = "cp1252") -> str:
    """Any Unicode encoding, or else `legacy`. Lines end in a newline, however they were saved.

    The first encoding that fits wins. A statistical guess, such as charset_normalizer's, takes
    some valid UTF-8 for another encoding, which can break a right kernel.
    """
    text = UnicodeDammit(data, [json.detect_encoding(data), legacy, "latin-1"]).unicode_markup or ""
    return re.sub(r"(?<!\r)\r+\n|\r", "\n", text.lstrip("\ufeff").rstrip("\x1a\0"))
