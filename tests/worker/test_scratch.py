"""What a worker does to its scratch folder is the student's doing, within its allowance."""

import tempfile
from pathlib import Path

from samples import FILE, in_wrapper, kinds, messages


def test_a_file_past_its_allowance_is_the_student_s_failure(grade_files):
    code = in_wrapper("f = open('big', 'wb'); f.seek(300 << 20); f.write(b'x'); f.close()")
    assert "File too large" in messages(grade_files("hw1", "task02", {FILE: code}))


def test_very_deep_folders_are_stopped_and_removed(grade_files, monkeypatch):
    dig = "for _ in range(1100): os.mkdir('d'); os.chdir('d')"
    with tempfile.TemporaryDirectory() as name, monkeypatch.context() as patch:
        Path(name).chmod(0o755)
        patch.setattr(tempfile, "tempdir", name)
        result = grade_files("hw1", "task02", {FILE: in_wrapper("import os", dig, "while 1: pass")})
        assert kinds(result) == {"limit"}
        assert not list(Path(name).glob("autograder-*"))
