"""A connection to a new sandbox on Modal."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from autograder.course.targets import Modal
from autograder.errors import GraderError
from autograder.remote.messages import BOOTSTRAP

_APP = "triton-course-autograder"
# Left to itself, Modal may give an 80 GB A100, or an H200: a class must be timed on one kind.
_EXACTLY = {"A100": "A100-40GB", "H100": "H100!"}
_CORES, _MEMORY_MIB = 2, 8192
_IDLE_SECONDS = 60  # after which a sandbox ends even if this program was killed


class _Process:
    def __init__(self, process: Any) -> None:
        self._process = process

    def send(self, data: Iterable[bytes]) -> None:
        for part in data:
            self._process.stdin.write(part)
            self._process.stdin.drain()

    def output(self) -> Iterable[bytes]:
        return iter(self._process.stdout)

    def errors(self) -> Iterable[bytes]:
        return iter(self._process.stderr)


class Sandboxes:
    """Any number of threads may each connect to a sandbox of their own."""

    def __init__(self, settings: Modal, card: str, requirements: Sequence[str]) -> None:
        try:
            import modal
        except ImportError:
            raise GraderError("--on modal needs Modal's client: pip install modal") from None
        self.gpu = settings.gpu or _EXACTLY.get(card, card)
        self.seconds = 0.0  # for which sandboxes have run
        self._modal, self._settings, self._requirements = modal, settings, requirements
        self._built: tuple[Any, Any] | None = None
        self._lock = threading.Lock()

    def prepare(self) -> tuple[Any, Any]:
        """The app and the image. Modal builds an image once, and finds it again by its steps."""
        with self._lock, self._explained():
            if self._built is None:
                app = self._modal.App.lookup(_APP, create_if_missing=True)
                image = self._modal.Image.debian_slim(python_version="3.12")
                image = image.apt_install("gcc", "libc6-dev").pip_install(*self._requirements)
                self._built = app, image.build(app)
            return self._built

    @contextlib.contextmanager
    def connect(self) -> Iterator[_Process]:
        app, image = self.prepare()
        with self._explained():
            sandbox = self._modal.Sandbox.create(
                app=app,
                image=image,
                gpu=self.gpu,
                cpu=_CORES,
                memory=_MEMORY_MIB,
                timeout=60 * self._settings.minutes,
                idle_timeout=_IDLE_SECONDS,
                block_network=True,
            )
            started = time.monotonic()
            try:
                yield _Process(sandbox.exec("python3", "-c", BOOTSTRAP, text=False))
            finally:
                with contextlib.suppress(self._modal.exception.Error):  # it may have ended
                    sandbox.terminate()
                with self._lock:
                    self.seconds += time.monotonic() - started

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        errors = self._modal.exception
        try:
            yield
        except errors.AuthError:  # its message may quote the token
            raise GraderError(
                f"Modal does not know you. Sign in with `{sys.executable} -m modal setup`, or set "
                "MODAL_TOKEN_ID and MODAL_TOKEN_SECRET."
            ) from None
        except errors.TimeoutError:
            raise GraderError(
                f"The sandbox ran out of its {self._settings.minutes} minutes. Raise `minutes` "
                "under [modal] in course.toml, or choose fewer tasks."
            ) from None
        except errors.Error as error:
            raise GraderError(
                f"Modal failed: {error}\nCheck your network, and your limits and credit on Modal's "
                "dashboard. Then run this again."
            ) from None
