"""Gradescope with --on: the real run_autograder, through a real sshd."""

import io
import json
import subprocess
import zipfile
from dataclasses import replace

import pytest
from class_course import UNMASKED, Classroom, edit, passing
from gradescope_layout import Container

from autograder.course.layout import load_course
from autograder.errors import UsageError
from autograder.gradescope import on_gpu, provisional
from autograder.gradescope.bundle import bundle
from scripts.sample_class import write_files

NOSY = """
import glob, os
def double(x):
    found = []
    for path in [*glob.glob({pattern!r}), {key!r}]:
        try:
            found.append(open(path).read())
        except OSError:
            pass
    raise RuntimeError(f"I read {{found}}")
"""


def history(*uploads):
    """Each is the day and hour of an earlier upload, with its results."""
    earlier = [{"submission_time": f"2030-10-{t}:00:00-04:00", "results": r} for t, r in uploads]
    return {"created_at": "2030-10-02T12:00:00-04:00", "users": [], "previous_submissions": earlier}


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["none", "slurm"])
def test_uploads_are_graded_there_or_else_here(request, autograder, tmp_path, launcher):
    if launcher == "slurm":
        request.getfixturevalue("cluster")
    sshd = request.getfixturevalue("sshd")
    slurm = '[slurm]\ngpus = ""\ncpus = 1\nmemory = "1500M"\n'
    room = Classroom(tmp_path, slurm + sshd.target(host="behind", launcher=launcher))
    edit(room.assignment, 'requires = ["add"]', 'requires = ["add"]\nrequires_hidden = false')
    container = Container(tmp_path / "autograder", autograder)
    container.env["PATH"] = container.env["PATH"].replace(f"{sshd.folder}/bin:", "")
    flags = ("--course", room.course, "--on", "far", "--key", sshd.key, "--daily-runs", "2")
    assert "holds the credentials" in container.build("lab", *flags)
    assert not (tmp_path / "upload.zip").stat().st_mode & 0o077
    source = container.root / "source/gpu"
    nosy = NOSY.format(pattern=f"{source}/*", key=str(source / "key"))
    write_files(container.root / "submission", {**UNMASKED, "double.py": nosy})
    metadata = container.root / "submission_metadata.json"

    def upload(*earlier, cut=False):
        metadata.write_text(json.dumps(history(*earlier)))
        script, pipe = container.root / "run_autograder", subprocess.PIPE
        with subprocess.Popen(script, env=container.env, stdout=pipe, stderr=pipe) as running:
            if cut:
                sshd.wait_for_job()
                sshd.cut()
            printed = b"".join(running.communicate()).decode()
        results = container.results()
        assert sshd.key.read_text().splitlines()[2] not in printed + json.dumps(results)
        assert results["score"] == 20 and "I read []" in json.dumps(results)
        return results

    first = upload()
    assert "run 1 of your 2" in first["output"] and first["leaderboard"] == []
    if launcher == "slurm":
        fallen = upload(("02T09", first), cut=True)
        assert "could not be used" in fallen["output"] and fallen["tests"] == first["tests"]
        return
    logins = sshd.logins()
    metadata.write_text(json.dumps(history(("02T09", first), ("01T13", first))))
    grade, note = on_gpu.grade(None, None, container.root, pytest.fail)
    assert grade is None and "had your 2 GPU runs" in note and sshd.logins() == logins
    sshd.stop()
    fallen = upload(("02T09", first), ("01T11", first))
    assert "could not be used" in fallen["output"] and fallen["tests"] == first["tests"]
    assert on_gpu.runs_in_a_day(history(("02T09", fallen), ("02T10", {}), ("02T13", first))) == 1


def test_credentials_are_asked_for_and_never_guessed(tmp_path, monkeypatch):
    course = load_course(Classroom(tmp_path).course)
    monkeypatch.setenv("MODAL_TOKEN_ID", "id")
    monkeypatch.delenv("MODAL_TOKEN_SECRET", raising=False)
    for target, words in (("box", "--key KEY"), ("modal", "MODAL_TOKEN_SECRET")):
        with pytest.raises(UsageError, match=words):
            on_gpu.files(course, target, None, 5, 10)
    monkeypatch.setenv("MODAL_TOKEN_SECRET", "secret")
    gpu = on_gpu.files(course, "modal", None, 5, 10)
    with zipfile.ZipFile(io.BytesIO(bundle(course, course.assignment(), [], 10, gpu))) as archive:
        assert b"modal" in archive.read("requirements.txt")
        assert b'token_secret = "secret"' in archive.read("gpu/modal.toml")


@pytest.mark.parametrize("requires_hidden", [False, True])
def test_the_leaderboard_discloses_no_hidden_verdict(tmp_path, requires_hidden):
    assignment = load_course(Classroom(tmp_path).course).assignment()
    task = replace(assignment.tasks[2], requires_hidden=requires_hidden)
    settings = replace(assignment.settings, task=(assignment.tasks[0], task))
    grade = passing(task, "Card A", ratio=0.5)
    results = provisional.one_stage_results(grade, replace(assignment, settings=settings), [])
    row = {"name": "Add one, quickly: speed-up", "value": 2.0}
    assert results["score"] == 20 and results["leaderboard"] == [row] * (not requires_hidden)
    assert (results["tests"][0]["visibility"] == "after_published") == requires_hidden
