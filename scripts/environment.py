"""Run Python with the course's packages: `environment.py [--dev] ARGUMENTS`.

An active environment is used as it is. Otherwise .venv is, and is set up when the pins change.
This file must run on a bare Python, and explain itself on an old one.
"""

import contextlib
import hashlib
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
# Import names, with the package that has each. The rest are named by the command that needs them.
NEEDED = {
    "torch": "torch",
    "triton": "triton",
    "numpy": "numpy",
    "bs4": "beautifulsoup4",
    "filetype": "filetype",
    "IPython": "ipython",
    "jinja2": "jinja2",
    "nbformat": "nbformat",
    "psutil": "psutil",
    "pydantic": "pydantic",
    "pytest": "pytest",
    "pytest_jsonreport": "pytest-json-report",
    "rich": "rich",
    "tomlkit": "tomlkit",
    "typer": "typer",
}
NEEDED_BY_CHECK = {
    "importlinter": "import-linter",
    "ruff": "ruff",
    "mypy": "mypy",
    "xdist": "pytest-xdist",
    "build": "build",
}
NOT_LINUX = """\
Triton runs on Linux only, so nothing was installed. If your course has a cluster, or uses Modal,
`make test`, `bench`, `submit` and `doctor` run there with ON=TARGET: see docs/remote.md. For every
command, start the course's container with Docker, from this folder, and run make inside it:

    docker build -t triton-course -f .devcontainer/Dockerfile .
    docker run --rm -it -v "${PWD}:/course" triton-course

In VS Code, "Reopen in Container" does the same: see docs/setup.md.
`make submit` works here too, but packs your files untested."""

WRONG_KERNEL = """\
This notebook's Python lacks torch or Triton. Start Jupyter from the course's own environment:

    make setup && .venv/bin/pip install jupyterlab && .venv/bin/jupyter lab

In VS Code, choose .venv as the kernel. On macOS or Windows, do either in the dev container."""


def main(arguments: "list[str]") -> None:
    sys.path.insert(0, str(ROOT))
    dev = arguments[0] == "--dev"
    target = target_of(arguments)
    if sys.platform != "linux" and not target:
        sys.exit(without_linux(arguments))
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("The course needs Python 3.10 or later. Try: make PYTHON=python3.11 ...")
    python = active_python(dev, target) or own_python(dev, target)
    if os.name == "nt":  # where exec does not wait
        with contextlib.suppress(KeyboardInterrupt):
            sys.exit(subprocess.call([python, *arguments[dev:]]))
        sys.exit(130)
    os.execv(python, [python, *arguments[dev:]])


def target_of(arguments: "list[str]") -> str:
    """What an `autograder` command's --on names."""
    words = [part for word in arguments for part in word.split("=", 1)]
    if arguments[:2] != ["-m", "autograder"] or "run" in arguments[2:3] or "--on" not in words[:-1]:
        return ""
    return words[words.index("--on") + 1].lower()


def without_linux(arguments: "list[str]") -> "int | str":
    """An exit status, or the reason for doing nothing."""
    if arguments[:3] != ["-m", "autograder", "submit"]:
        return NOT_LINUX
    if sys.version_info < (3, 8):  # noqa: UP036
        return "Packing needs Python 3.8 or later."
    from autograder.submission import pack_untested

    return pack_untested.main(ROOT, arguments[3:])


def active_python(dev: bool, target: str) -> "str | None":
    """Conda's base does not count: many shells activate it unasked."""
    in_conda = os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    if Path(sys.prefix).resolve() == VENV or not (in_conda or sys.prefix != sys.base_prefix):
        return None
    needed = {**NEEDED, **(NEEDED_BY_CHECK if dev else {})}
    if target:
        del needed["torch"], needed["triton"]
    missing = [package for name, package in needed.items() if not importlib.util.find_spec(name)]
    if missing:
        sys.exit(
            f"The active environment ({sys.prefix}) lacks: {' '.join(missing)}\n"
            "Install them with `pip install -c constraints.txt`, or deactivate it to get a .venv."
        )
    return sys.executable


def own_python(dev: bool, target: str) -> str:
    """Only Linux gets torch and Triton: see the markers in pyproject.toml."""
    programs, suffix = (VENV / "Scripts", ".exe") if os.name == "nt" else (VENV / "bin", "")
    python = str(programs / f"python{suffix}")
    pins = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(pins).hexdigest()[:16]
    extra = "-dev" if dev else "-modal" if target == "modal" else ""
    enough = [extra, "-dev"] if extra else ["", "-modal", "-dev"]
    if os.path.exists(python) and any((VENV / f"ready-{digest}{e}").exists() for e in enough):
        return python
    if "SLURM_JOB_ID" in os.environ:
        sys.exit(
            "Nothing is installed inside a Slurm job. Run `make setup` on the login node first."
        )
    from autograder import compatibility

    too_new, too_old = compatibility.python_problem(), compatibility.driver_problem()
    if too_new and sys.platform == "linux":
        sys.exit(too_new)
    if too_old:
        print(f"Note: {too_old}", flush=True)
    print("Setting up .venv. This happens once, and can take some minutes.", flush=True)
    if not (programs / f"pip{suffix}").exists() or not os.path.exists(python):
        run(
            [sys.executable, "-m", "venv", "--clear", str(VENV)], "On Ubuntu, install python3-venv."
        )
    project = str(ROOT) + {"-dev": "[dev,cute]", "-modal": "[modal]", "": ""}[extra]
    install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run([*install, "-c", str(ROOT / "constraints.txt"), "-e", project], "Run make again to retry.")
    (VENV / f"ready-{digest}{extra}").touch()
    return python


def set_up_notebook(folder: str) -> None:
    """For a notebook's first cell: install what its Python lacks, but never torch or Triton."""
    if not all(map(importlib.util.find_spec, ("torch", "triton"))):
        raise RuntimeError(WRONG_KERNEL)
    missing = missing_packages()
    if missing:
        print(f"Installing {' '.join(missing)}", flush=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        run([*install, *missing], "Run this cell again to retry.", "Installing")
        importlib.invalidate_caches()
    sys.path.insert(0, str(ROOT))
    sys.path.append(str(ROOT / "assignments" / folder))  # for the given files


def missing_packages() -> "list[str]":
    """The requirements in pyproject.toml that this Python does not meet."""
    from importlib import metadata

    from packaging.requirements import Requirement  # a Jupyter kernel has it

    settings = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    listed = settings.partition("\ndependencies = [")[2].partition("\n]")[0]
    missing = []
    for wanted in map(Requirement, re.findall(r'"(.*)"', listed)):
        found = [each.version for each in metadata.distributions(name=wanted.name)]
        met = found and wanted.specifier.contains(found[0], prereleases=True)
        applies = wanted.marker is None or wanted.marker.evaluate()
        if applies and not met and wanted.name not in ("torch", "triton"):
            missing.append(f"{wanted.name}{wanted.specifier}")
    return missing


def run(command: "list[str]", remedy: str, what: str = "Setting up .venv") -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode:
        sys.exit(f"{done.stdout.decode(errors='replace')}\n{what} failed. {remedy}")


if __name__ == "__main__":
    main(sys.argv[1:])
