#!/usr/bin/env bash
# From the repository's root: sbatch slurm/{{ target }}.sbatch [HW=...] [TASK=...]
# An option before the file's name, such as --time=01:00:00, wins over those below.
#SBATCH --job-name={{ target }}
#SBATCH --output=slurm-%j.out
{{ options }}
set -euo pipefail

if [ ! -f course.toml ]; then
    echo "Run sbatch from the repository's root, not from $PWD." >&2
    exit 2
fi
exec make {{ target }} "$@"
