"""A real disk that fills up: a small tmpfs, in a mount namespace of one command's own."""

import subprocess
import sys

import pytest
from samples import ROOT

_MOUNT = 'mount -t tmpfs -o "$1" small "$2" && shift 2 && exec "$@"'


def run_with_disk(folder, options, *arguments, tmpdir=False):
    """Run Python with a tmpfs on `folder`, such as "size=64k"."""
    folder.mkdir(exist_ok=True)
    start = ["unshare", "-rm", "sh", "-c", _MOUNT, "sh", options, folder]
    if subprocess.run(["env", *start, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs to mount a tmpfs under `unshare -rm`")
    command = [*start, "env", *([f"TMPDIR={folder}"] * tmpdir), sys.executable, *arguments]
    return subprocess.run(
        list(map(str, command)), cwd=ROOT, capture_output=True, text=True, timeout=600, check=False
    )
