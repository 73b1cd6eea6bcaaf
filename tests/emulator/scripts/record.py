"""Run every script here on a real GPU, and write what each prints to gpu_output.json.

python tests/emulator/scripts/record.py
"""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import triton

HERE = Path(__file__).parent


def printed(script):
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{script.name} failed:\n{done.stdout}{done.stderr}", file=sys.stderr)
        return None
    return done.stdout.splitlines()


if __name__ == "__main__":
    scripts = sorted(set(HERE.glob("*.py")) - {Path(__file__)})
    with ThreadPoolExecutor() as pool:
        outputs = dict(zip((s.stem for s in scripts), pool.map(printed, scripts), strict=True))
    record = {
        "card": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "triton": triton.__version__,
        "printed": outputs,
    }
    (HERE / "gpu_output.json").write_text(json.dumps(record, indent=1) + "\n")
    sys.exit(None in outputs.values())
