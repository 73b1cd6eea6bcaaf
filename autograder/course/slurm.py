"""The [slurm] table of course.toml, and the options for sbatch that it stands for."""

import re
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, StrictInt

_OURS = "array dependency job-name output error chdir wrap parsable wait test-only quiet clusters"
_GPU_COUNT = re.compile(r"--gpus(-per-\w+)?=")
_GPU_ONLY = re.compile(r"--(gpu-|\w+-per-gpu=|gres-flags=|tres-bind=)")
_GPU_RESOURCE = re.compile(r"(gres[:/])?(gpu|shard|mps)\b")
_LISTS = ("--gres", "--tres-per-task")
# Slurm refuses each of these together with the setting that it stands in for.
_REPLACES = {
    "--mem-per-cpu": "--mem",
    "--mem-per-gpu": "--mem",
    "--cpus-per-gpu": "--cpus-per-task",
}


@dataclass(frozen=True)
class Slurm:
    account: str = ""
    partition: str = ""
    gpus: str = "1"  # a whole card, for timing
    debug_gpus: str = ""  # what students debug on, if that is something smaller
    time: str = "00:30:00"
    concurrency: Annotated[StrictInt, Field(ge=1)] = 4
    cpus: Annotated[StrictInt, Field(ge=1)] = 4  # for each array task, as is the memory
    memory: str = "24G"
    options: tuple[str, ...] = ()  # the site's own, which win over the settings above

    def __post_init__(self) -> None:
        for option in self.options:
            form = re.fullmatch(r"""--([a-z][a-z-]*)(=[^'"\\]+)?""", option)
            if not form or not option.isprintable() or " --" in option:
                raise ValueError(
                    f'each of options is one long option, such as "--qos=high", with no quotes or '
                    f"backslashes inside. {option!r} is not."
                )
            if form[1] in _OURS.split():
                raise ValueError(f"options cannot hold --{form[1]}, as grading depends on it.")

    @property
    def has_gpu(self) -> bool:
        return bool(self.gpus) or self._options_name_gpu

    def arguments(self) -> list[str]:
        """For sbatch or srun."""
        values = {
            "--account": self.account,
            "--partition": self.partition,
            "--gpus": "" if self._options_name_gpu else self.gpus,
            "--time": self.time,
            "--cpus-per-task": str(self.cpus),
            "--mem": self.memory,
        }
        for name in map(_name, self.options):
            values.pop(_REPLACES.get(name, name), None)
        return [*(f"{name}={value}" for name, value in values.items() if value), *self.options]

    def without_gpu(self) -> "Slurm":
        others = (option for option in self._other_options if not _GPU_ONLY.match(option))
        return replace(self, gpus="", options=tuple(others))

    def for_students(self, *, debugging: bool) -> "Slurm":
        """Without staff's mail. Nor is the debugging GPU sought on the grading card's nodes."""
        smaller = debugging and self.debug_gpus
        dropped = ["--mail-user", "--mail-type", "--requeue", "--no-requeue"]  # srun has no requeue
        dropped += ["--constraint", "--nodelist"] if smaller else []
        options = self._other_options if smaller else self.options
        options = tuple(option for option in options if _name(option) not in dropped)
        if not smaller:
            return replace(self, options=options)
        if not any(_name(each) == "--gres" and _less_gpus(each) != each for each in self.options):
            return replace(self, gpus=self.debug_gpus, options=options)
        # A site that asks by --gres may know no --gpus. Only the last --gres counts.
        rest = [option.partition("=")[2] for option in options if _name(option) == "--gres"]
        gres = ",".join([f"--gres=gpu:{self.debug_gpus}", *rest])
        return replace(self, options=(*(o for o in options if _name(o) != "--gres"), gres))

    @property
    def _other_options(self) -> tuple[str, ...]:
        """Without those that ask for GPUs."""
        return tuple(filter(None, map(_less_gpus, self.options)))

    @property
    def _options_name_gpu(self) -> bool:
        return self._other_options != self.options


def _name(option: str) -> str:
    return option.partition("=")[0]


def _less_gpus(option: str) -> str:
    """`--gres=gpu:1,tmp:9G` becomes `--gres=tmp:9G`. Empty if it asks for nothing else."""
    name, _, value = option.partition("=")
    if name not in _LISTS:
        return "" if _GPU_COUNT.match(option) else option
    rest = ",".join(item for item in value.split(",") if not _GPU_RESOURCE.match(item))
    return rest and f"{name}={rest}"
