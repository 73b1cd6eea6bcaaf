"""Gradescope's folders, with the zip unpacked into them."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest


class Container:
    def __init__(self, root, autograder):
        self.root, self._autograder = root, autograder
        self.env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        for name in ("submission", "results"):
            (root / name).mkdir(parents=True)
        users = [{"email": "STUDENT-01@EXAMPLE.EDU", "id": 1234, "name": "Another Spelling"}]
        (root / "submission_metadata.json").write_text(json.dumps({"id": 1, "users": users}))

    def build(self, hw, *options):
        upload = self.root.with_name("upload.zip")
        done = self._autograder("gradescope", hw, "--out", upload, *options)
        assert done.returncode == 0, done.stderr
        shutil.rmtree(self.root / "source", ignore_errors=True)
        with zipfile.ZipFile(upload) as archive:
            archive.extractall(self.root / "source")
        shutil.copy(self.root / "source/run_autograder", self.root)
        (self.root / "run_autograder").chmod(0o755)
        return done.stdout

    def run(self):
        subprocess.run([self.root / "run_autograder"], env=self.env, check=True, timeout=600)
        return self.results()

    def results(self):
        text = (self.root / "results/results.json").read_text()
        return json.loads(text, parse_constant=pytest.fail)
