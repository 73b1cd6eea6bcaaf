"""When plain `python` stops for want of a GPU, say how to run the script without one.

no_gpu.pth is installed beside the package, and calls this as Python exits after an exception.
"""

import functools
import shlex
import shutil
import sys
import traceback

_NEED_A_GPU = ("torch.cuda", "triton.runtime.driver")


@functools.cache  # an environment with lib and lib64 reads the .pth file twice
def advise(error: BaseException) -> None:
    modules = [
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    is_script = sys.argv[0].endswith(".py") and sys.argv[0] in sys.orig_argv
    if (
        is_script
        and modules
        and modules[-1] in _NEED_A_GPU
        and not sys.modules["torch"].cuda.is_available()
    ):
        command = (
            ["autograder"] if shutil.which("autograder") else [sys.orig_argv[0], "-m", "autograder"]
        )
        line = shlex.join([*command, "run", *sys.argv])
        print(
            f"\nThere is no GPU here. To run this on an emulated one, type:\n    {line}",
            file=sys.stderr,
        )
