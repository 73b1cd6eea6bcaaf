#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The system's python3 is left as it is.
set -euo pipefail
trap 'echo "setup.sh FAILED at line $LINENO: $BASH_COMMAND" >&2' ERR
umask 022 # student code runs as another user, who must be able to read the packages

cd "$(dirname "$0")"
venv=$(dirname "$PWD")/runtime/venv
cpu_torch=https://download.pytorch.org/whl/cpu

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "setup.sh FAILED: it needs Python 3.10 or later. Choose Ubuntu 22.04 as the base." >&2
    exit 1
fi
if ! python3 -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
fi
if [ -f gpu/ssh_config ] && ! command -v ssh >/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y openssh-client
fi

python3 -m venv "$venv"
install=("$venv/bin/python" -m pip install --no-cache-dir -c constraints.txt)
"${install[@]}" --no-deps --index-url "$cpu_torch" torch
"${install[@]}" -r requirements.txt

# Start a worker now, so that a broken image fails here and not at a student's upload.
PYTHONPATH=grader "$venv/bin/python" -m autograder doctor --course course
