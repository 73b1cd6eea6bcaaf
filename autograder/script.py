"""Public helpers for the scripts among an assignment's files."""

from contextlib import AbstractContextManager
from pathlib import Path

__all__ = ["any_gpu", "main"]


def main(file: str, forward: str, backward: str | None = None) -> None:
    """Give the kernel file `file` flags to test and time it. The other arguments are task ids.

        if __name__ == "__main__":
            main(__file__, "relu_forward", "relu_backward")

    For a given file, which has no task, they name its benchmark instead.
    """
    from autograder.cli.kernel_file import run_flags

    run_flags(file, forward, backward)


def any_gpu(folder: Path) -> AbstractContextManager[None]:
    """Inside, "cuda" is the real GPU, or an emulated one if there is none. Use it once a process.

        with any_gpu(Path(__file__).parent):
            train(model.cuda())

    A stub or a faulty kernel in `folder` ends the program with its line, not with a traceback.
    """
    from autograder.worker import any_gpu

    return any_gpu.any_gpu(folder)
