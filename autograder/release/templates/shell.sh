#!/usr/bin/env bash
# A shell on a GPU node: slurm/shell.sh [options for srun, which win over those below]
set -euo pipefail
cd "$(dirname "$0")/.."

make setup # here, since nothing is installed inside a job
exec srun {{ options }} "$@" --pty bash
