"""The program that compute-sanitizer watches: one call of a built task, in the current folder.

It imports no torch, which takes seconds to load, and whose allocator hides where a tensor ends.
"""

import ctypes
import pickle
import sys
from pathlib import Path


def main(call: Path) -> None:
    function, contents, scalars = pickle.loads(call.read_bytes())
    library = ctypes.CDLL(str(call.with_name("task.so")))
    pointers = [ctypes.c_void_p() for _ in contents]
    for pointer, content in zip(pointers, contents, strict=True):
        size = ctypes.c_size_t(len(content))
        if content and (error := library.autograder_upload(ctypes.byref(pointer), content, size)):
            sys.exit(f"CUDA fails here, with error {error}.")
    Path("addresses").write_text(" ".join(str(pointer.value or 0) for pointer in pointers))
    getattr(library, function)(*pointers, *scalars)
    library.autograder_synchronize()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
