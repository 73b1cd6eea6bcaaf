"""An orphan must not keep a card's memory, or write beside the run that resumes its work."""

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
