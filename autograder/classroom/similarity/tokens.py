"""The traits of code as it is written, in Python or C++: its phrases and its words."""

import functools
import re
from collections.abc import Iterator

from autograder.classroom.similarity.traits import Traits, View, code_of, is_block_size

PYTHON = re.compile(r'(?P<remark>#[^\n]*|""".*?(?:"""|\Z))|(?P<end>\n)|"[^"\n]*"|\w+|\S', re.S)
CUDA = re.compile(
    r'(?P<remark>(?:#|//)[^\n]*|/\*.*?(?:\*/|\Z))|(?P<end>[;{}])|"[^"\n]*"|\w+|::|\S', re.S
)
_PHRASE, _MOST_TOKENS = 6, 20_000


def traits(text: str, language: re.Pattern[str], first_line: int = 1) -> dict[View, Traits]:
    phrases: Traits = set()
    words: Traits = set()
    statement: list[tuple[str, int]] = []
    for role, token, line in _tokens(text, language, first_line):
        if role == "end":
            phrases.update(_phrases(statement))
            statement = []
            continue
        if role != "remark":
            statement.append((token, line))
        if len(token) > 1 or token.isalnum():
            words.add((code_of(" ".join(token.split())), line))
    return {View.PHRASES: phrases, View.WORDS: words}


def _tokens(text: str, language: re.Pattern[str], line: int) -> Iterator[tuple[str, str, int]]:
    position = 0
    for match, _ in zip(language.finditer(text), range(_MOST_TOKENS), strict=False):
        line += text.count("\n", position, match.start())
        position = match.start()
        yield match.lastgroup or "", match[0], line
    yield "end", "", line


def _phrases(statement: list[tuple[str, int]]) -> Iterator[tuple[int, int]]:
    padded = [token for token, _ in statement] + [""]
    codes = [_code(padded[i], padded[i + 1] in ("(", "::")) for i in range(len(statement))]
    if codes:  # the whole statement, in any order of operands
        yield hash((0, *sorted(codes))), statement[0][1]
    for i in range(len(codes) - _PHRASE + 1):
        yield hash(tuple(codes[i : i + _PHRASE])), statement[i + _PHRASE // 2][1]


@functools.lru_cache(maxsize=4096)
def _code(token: str, called: bool) -> int:
    """What is called keeps its name, since it is mostly the library's."""
    if token.startswith('"'):
        return code_of("text")
    if token.isdecimal() and len(token) < 10 and is_block_size(int(token)):
        return code_of("size")
    return code_of("name" if token.isidentifier() and not called else token)
