"""An A100 made of Triton's interpreter and its compiler, for code that was written for a GPU.

Every workaround for the interpreter, and every use of its private parts, is in this package.
"""

from autograder.worker.emulator import compiler, language
from autograder.worker.emulator.launch import Emulator

__all__ = ["Emulator", "warm_up"]


def warm_up() -> None:
    """Do once, in the warm parent, what each worker would otherwise do at its first launch."""
    with language.interpreted():
        compiler.ptx_version()
