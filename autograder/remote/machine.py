"""The machine that `--on` names, and one command's run on it."""

import contextlib
import io
import json
import math
import re
import shlex
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from autograder import compatibility
from autograder.course.layout import Course
from autograder.course.targets import MODAL, Target, find_target
from autograder.errors import GraderError, UsageError
from autograder.files import fingerprint
from autograder.release import contents
from autograder.release.contents import Files
from autograder.remote import login_host, ssh
from autograder.remote.messages import Connection, exchange
from autograder.remote.modal_sandbox import Sandboxes
from autograder.text import printable

_JOB = Path(__file__).with_name("templates") / "job.sh"
_IN_SANDBOX = "/opt/autograder"  # where the user that runs student code can read the grader

OnFile = Callable[[str, bytes], None]  # raises ValueError for one that it did not expect
OnText = Callable[[str], None]


def show(text: str) -> None:
    print(text, end="", flush=True)


def choose_target(course: Course, name: str) -> Target | None:
    """None for Modal."""
    try:
        return None if name.lower() == MODAL else find_target(course.settings.targets, name)
    except ValueError as error:
        raise UsageError(f"--on: {error}") from error


class Machine:
    def __init__(
        self, course: Course, name: str, *, device: str = "auto", timed: bool = True
    ) -> None:
        """A run that is not `timed` gets Slurm's debugging GPU, and one on the CPU gets none."""
        self.name = name
        self.ssh_config: Path | None = None  # in place of the user's
        self.deadline = math.inf  # on time.monotonic's clock
        self.on_start: Callable[[], None] = lambda: None  # the job has left the queue
        self.cancelled = threading.Event()
        self._settings = course.settings
        self._requirements = contents.pinned_requirements(course)
        self._slurm = course.settings.slurm.for_students(debugging=not timed)
        if device == "cpu":
            self._slurm = self._slurm.without_gpu()
        self._grader = contents.grader()
        self.sandboxes: Sandboxes | None = None
        if (target := choose_target(course, name)) is None:
            modal, card = course.settings.modal, course.settings.card
            self.sandboxes = Sandboxes(modal, card, self._requirements)
        self.target = target or Target(python="python3", folder=_IN_SANDBOX)

    @contextlib.contextmanager
    def announced(self) -> Iterator["Machine"]:
        """Says what Modal has cost, however the block ends."""
        if self.sandboxes:
            show("Starting on Modal. The first run builds an image, which takes some minutes.\n")
        try:
            yield self
        finally:
            if self.sandboxes and self.sandboxes.seconds:
                minutes, gpu = self.sandboxes.seconds / 60, self.sandboxes.gpu
                show(f"Used about {minutes:.1f} GPU minutes of Modal's {gpu}.\n")

    def run(
        self, arguments: Sequence[str], files: Files, on_file: OnFile, on_text: OnText = show
    ) -> int:
        """Run `autograder ARGUMENTS` in a new folder that holds `files`, and return its status.

        Raises GraderError, with the remedy, if the command did not run to its end.
        """
        request, reached, status = self._request(arguments, files), set[str](), None
        try:
            with (
                self._connect() as connection,
                contextlib.closing(exchange(connection, request, self._check)) as messages,
            ):
                for message in messages:
                    reached.add(message.kind)
                    if message.kind == "started":
                        self.on_start()
                    elif message.kind == "text":
                        on_text(printable(message.text))
                    elif message.kind == "file":
                        on_file(message.name, message.content)
                    elif message.kind == "exit":
                        status = message.status
                    elif message.kind == "ended":
                        break
        except ValueError as error:
            raise GraderError(f"What {self.name} sent back is refused: {error}") from error
        if status not in (0, 1, 2, 3):
            raise GraderError(self._why_not(reached))
        assert status is not None
        return status

    def require_success(self, status: int) -> None:
        if status:
            kind = UsageError if status == 2 else GraderError
            raise kind(f"The command failed on {self.name}, and no points were lost by that.")

    def _connect(self) -> contextlib.AbstractContextManager[Connection]:
        self._check()
        if self.sandboxes:
            return self.sandboxes.connect()
        return ssh.connect(self.target.host, self.ssh_config)

    def _check(self) -> None:
        if self.cancelled.is_set() or time.monotonic() > self.deadline:
            raise GraderError(f"The run on {self.name} was stopped before its end.")

    def _request(self, arguments: Sequence[str], files: Files) -> bytes:
        """login_host.py, a line of settings for it, and a zip."""
        grader = f"grader-{fingerprint(self._grader)}"
        everything = {
            **files,
            **{f"grader/{name}": content for name, content in self._grader.items()},
            "job.sh": self._script(grader),
            "arguments.json": json.dumps([*arguments, "--course", "course"]).encode(),
            "requirements.txt": "\n".join(self._requirements).encode(),
        }
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in everything.items():
                archive.writestr(name, content)
        command = ["bash"] if self.sandboxes else ["bash", "-l"]
        if site := self.target.site_command:
            command = ["bash", "-lc", f'{site} bash "$0"']
        order = {"folder": self.target.folder, "grader": grader, "command": command}
        lines = Path(login_host.__file__).read_text("utf-8"), {**order, "size": buffer.tell()}
        return "".join(f"{json.dumps(line)}\n" for line in lines).encode() + buffer.getvalue()

    def _script(self, grader: str) -> bytes:
        target, launcher = self.target, []
        if target.uses_slurm:
            launcher = ["srun", "--job-name=autograder", "--nodes=1", "--ntasks=1", "--export=ALL"]
            launcher += [f"--immediate={math.ceil(60 * target.queue_minutes)}"]
            launcher += self._slurm.arguments()
        return contents.fill(
            _JOB,
            setup=target.setup.strip(),
            python=re.sub("^~/", "$HOME/", target.python.strip()),
            environment=f"environment-{fingerprint(self._requirements)}",
            newest=str(compatibility.NEWEST_PYTHON),
            grader=grader,
            launcher=shlex.join(launcher),
        )

    def _why_not(self, reached: set[str]) -> str:
        name, target = self.name, self.target
        if self.sandboxes:
            return (
                "The sandbox ended before the command did. Run this again. If it takes over "
                f"{self._settings.modal.minutes} minutes, raise `minutes` under [modal]."
            )
        if "connected" not in reached:
            others = ", ".join([*self._settings.targets, MODAL])
            return (
                f"Cannot log in to {target.host}. Check that `ssh {target.host} python3 -V` works: "
                "you may need a VPN or a key, or another user name, as in "
                f"ON=you@{name.rpartition('@')[2]}. The course's targets are: {others}."
            )
        if "ended" not in reached and "exit" not in reached:
            return f"The connection to {name} was lost, which ends the job there. Run this again."
        if "started" in reached:
            limit = " ([slurm] in course.toml)" if target.uses_slurm else ""
            return (
                f"The job on {name} was killed, as by a limit on its time or memory{limit}. "
                "Run this again."
            )
        advice = "check the target in course.toml."
        if target.uses_slurm:
            advice = (
                f"if no GPU came free in {target.queue_minutes:g} minutes, try later, or raise the "
                "target's queue_minutes. Otherwise check the target and [slurm] in course.toml."
            )
        elif target.site_command:
            advice = f"if no GPU is free, try later. Otherwise {advice}"
        return f"The job did not start on {name}. The reason is above: {advice}"
