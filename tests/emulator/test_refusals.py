"""What the real compiler refuses is said in plain words, at its line."""

import runpy

import pytest
import torch

from autograder.emulator.refusals import in_plain_words

KERNEL = """\
import math, torch, triton, triton.language as tl
SCALE = 2.0
def plain(x): return x

@triton.jit
def kernel(p, n, B: tl.constexpr):
    i = tl.arange(0, B); x = tl.load(p + i); m = x[:, None] + x; s = 0.0
    {}
"""
REFUSED = {
    "y = tl.arange(0, n)": "length of `tl.arange` must be known",
    "y = tl.arange(n, n + B)": "start + tl.arange(0, BLOCK)",
    "y = tl.arange(0, 100)": "power of two",
    "y = tl.zeros((n,), tl.float32)": "Each side of a tile must be known",
    "y = tl.zeros((B,), torch.float32)": "not torch's",
    "for k in tl.static_range(n): x += 1": "Loop with `range`",
    "for k in range(n): s += x": "`s` starts as fp32, but the loop makes it a tile of 16 fp32",
    "for k in range(n): break": "no `break`",
    "for k in range(n / 2): x += 1": "Use `//`",
    "f = lambda a: a": "lambda",
    "print(x)": "tl.device_print",
    "print(f'{x}')": "tl.device_print",
    "y = triton.cdiv(n, B)": "use `tl.cdiv`",
    "y = int(n)": ".to(tl.int32)",
    "y = plain(x)": "`plain` is a plain Python function",
    "y = x * SCALE": "plain global `SCALE`",
    "y = math.exp(x)": "`math`'s functions",
    "y = x + tl.arange(0, 2 * B)": "16 elements in one, and 32 in the other",
    "tl.store(p + i, m)": "shape (16), but the values or the mask have (16, 16)",
    "y = p[i]": "tl.load(",
    "p[i] = x": "tl.store(",
    "y = p * 2": "computes with a pointer",
    "y = tl.load(p + i / 2)": "offset must be an integer",
    "y = tl.load(p + i, mask=i)": "mask must be a comparison",
    "if x > 0: x += 1": "tl.where",
    "y = x.unsqueeze(1)": "`.unsqueeze` belongs to torch",
    "y = tl.dot(m, m.to(tl.float16))": "fp32 and fp16",
    "y = tl.arange(B)": "missing 1 required positional argument",
}


@pytest.mark.parametrize("line, words", REFUSED.items(), ids=REFUSED)
def test_a_refusal_is_translated(emulate, tmp_path, capfd, line, words):
    (tmp_path / "try.py").write_text(KERNEL.format(line))

    def launch():
        kernel = runpy.run_path(str(tmp_path / "try.py"))["kernel"]
        kernel[(1,)](torch.zeros(64, device="cuda"), 5, 16)

    (finding,) = emulate(launch, root=tmp_path)[1].faults.values()
    assert (finding.kind, finding.file, finding.line) == ("compile", "try.py", 8)
    assert words in finding.message and "Error" not in finding.message
    assert capfd.readouterr() == ("", "")


def test_a_crash_in_a_pass_is_blamed_on_triton():
    reason = "Failures have been detected while processing an MLIR pass pipeline"
    assert "a fault in Triton" in in_plain_words(reason, "def kernel(p):")
