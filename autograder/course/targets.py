"""The machines that `--on` can name: the [targets] and [modal] tables of course.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, Strict, StrictInt

MODAL = "modal"


@dataclass(frozen=True)
class Target:
    """A machine behind ssh."""

    host: str = ""  # by default the target's name, which a user's ssh config can define
    launcher: str = "none"  # or "slurm", or the site's own command
    setup: str = ""  # shell commands that come first, such as `module load python`
    python: str = ""  # of a shared environment; without it, one is set up
    folder: str = "~/.cache/autograder"
    queue_minutes: Annotated[float, Strict(), Field(gt=0, le=10_000)] = 10

    def __post_init__(self) -> None:
        if self.host:
            require_destination(self.host)
        if not self.folder.strip():
            raise ValueError("folder cannot be empty.")

    @property
    def uses_slurm(self) -> bool:
        return self.launcher.strip().lower() == "slurm"

    @property
    def site_command(self) -> str:
        command = self.launcher.strip()
        return "" if command.lower() in ("none", "slurm") else command


@dataclass(frozen=True)
class Modal:
    gpu: str = ""  # in Modal's words; by default the course's card
    minutes: Annotated[StrictInt, Field(ge=1, le=1440)] = 20  # for each sandbox
    concurrency: Annotated[StrictInt, Field(ge=1, le=256)] = 4


def require_destination(text: str) -> None:
    if not re.fullmatch(r"[\w\[][\w.@:%/\\\[\]+=-]*", text):
        raise ValueError(f"{text[:80]!r} is no destination for ssh, such as you@gpu.example.edu.")


def find_target(targets: Mapping[str, Target], wanted: str) -> Target:
    """With its host filled in. `wanted` is `[user@]name`, or any destination that ssh takes.

    A target's host stands for the target too, or the work would run on a cluster's login node.
    """
    require_destination(wanted)
    user, at, name = wanted.rpartition("@")
    named = {key.lower(): replace(each, host=each.host or key) for key, each in targets.items()}
    by_host = {each.host.rpartition("@")[2].lower(): each for each in named.values()}
    found = (by_host | named).get(name.lower())
    if found is None:
        return Target(wanted)
    if not at:
        return found
    scheme = "ssh://" if found.host.startswith("ssh://") else ""
    host = found.host.removeprefix(scheme).rpartition("@")[2]
    return replace(found, host=f"{scheme}{user.removeprefix(scheme)}@{host}")
