"""The file that holds a GPU's answers, by the version of Triton and the digest of each case."""

import json
import lzma
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import triton
from packaging.version import Version

from .case import Result, bits_type

PATH = Path(__file__).with_name("gpu.npz")
INSTALLED = Version(triton.__version__).base_version
Answers = dict[str, list[Result] | None]  # None where the compiler refuses the case


@dataclass
class Fixture:
    """A later version holds only the answers that differ from those before it."""

    machines: dict[str, dict[str, str]] = field(default_factory=dict)  # the card, and its torch
    changes: dict[str, Answers] = field(default_factory=dict)

    def answers(self, version=INSTALLED):
        known = sorted((v for v in self.changes if _minor(v) <= _minor(version)), key=Version)
        return {digest: answer for v in known for digest, answer in self.changes[v].items()}

    def update(self, version, machine, answers):
        self.changes[version] = {}
        before = self.answers(version)
        self.machines[version] = machine
        self.changes[version] = {
            digest: answer
            for digest, answer in answers.items()
            if digest not in before or _key(answer) != _key(before[digest])
        }

    def save(self, path):
        bits = bytearray()

        def stored(result):
            bits.extend(result.bits.tobytes())
            return result.dtype, result.shape, result.bits.size, len(bits) - result.bits.nbytes

        index = json.dumps(vars(self), default=stored).encode()
        parts = {"index": lzma.compress(index), "bits": lzma.compress(bits)}
        np.savez(path, **{name: np.frombuffer(part, np.uint8) for name, part in parts.items()})

    @classmethod
    def load(cls, path=PATH):
        with np.load(path) as file:
            index, bits = json.loads(lzma.decompress(file["index"])), lzma.decompress(file["bits"])

        def result(dtype, shape, size, start):
            return Result(dtype, tuple(shape), np.frombuffer(bits, bits_type(dtype), size, start))

        for answers in index["changes"].values():
            for digest, answer in answers.items():
                answers[digest] = answer and [result(*entry) for entry in answer]
        return cls(**index)


def _minor(version):
    return Version(version).release[:2]


def _key(answer):
    return answer and [(r.dtype, r.shape, r.bits.tobytes()) for r in answer]
