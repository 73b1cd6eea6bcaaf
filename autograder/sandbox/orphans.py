"""End a child process when its parent dies, so that it frees its GPU and writes no more."""

import multiprocessing
import os
import threading


def end_with_parent() -> None:
    """For a child of `multiprocessing`: exit as soon as its parent is gone, however it went."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
