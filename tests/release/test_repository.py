"""What a release holds, and what stops one."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
import yaml

from autograder.course.layout import load_course
from autograder.course.stubs import solution_blocks
from autograder.errors import UsageError
from autograder.release.repository import MANIFEST, _notes, unanswered, write_release

ROOT = Path(__file__).resolve().parents[2]
SEED = "5f1c0e9a7b3d4c2e8a6f"
HANDOUT = "handouts/hw1_warmups.md"


@pytest.fixture
def private(tmp_path):
    """An instructor's copy of the course, with a seed."""
    root = tmp_path / "private"
    for name in ("assignments", "solutions_private", "handouts"):
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "course.toml").write_text('version = 1\ntitle = "Kernels"\ncurrent = "hw1"\n')
    (root / "solutions_private/seed.txt").write_text(SEED + "\n")
    return root


@pytest.fixture
def out(tmp_path):
    return tmp_path / "students"


def release(private, out, *names):
    return write_release(load_course(private), names, out)


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def append(path, text):
    path.write_text(path.read_text() + text)


def first_body(private, name):
    source = (private / "solutions_private" / name).read_text()
    block = max(solution_blocks(source, name), key=lambda block: block.end - block.begin)
    return textwrap.dedent("\n".join(source.split("\n")[block.begin + 1 : block.end]))


def test_the_whole_course_can_be_released_and_its_links_hold(private, out):
    done = release(private, out)
    course = load_course(private)
    assert list(done.assignments) == sorted(one.name for one in course.assignments())
    assert done.notes == ()
    files = files_of(out)
    assert not [name for name in files if re.search("hidden_tests|solutions_private|pyc$", name)]
    assert not [name for name, content in files.items() if SEED.encode() in content]
    for page in out.rglob("*.md"):
        if "templates" not in page.parts:
            for link in re.findall(r"\]\((?!http|#)([\w./-]+\.\w+)[)#]", page.read_text()):
                assert (page.parent / link).exists(), f"{page.name} links to {link}"
    assert b"check:" not in files["Makefile"] and b"submit:" in files["Makefile"]
    workflow = yaml.safe_load(files[".github/workflows/test.yml"])
    assert workflow["jobs"]["test"]["steps"][-1] == {"run": "make test"}
    dockerfile = json.loads(files[".devcontainer/devcontainer.json"])["build"]["dockerfile"]
    assert f".devcontainer/{dockerfile}" in files


def test_unreleased_assignments_appear_nowhere(private, out):
    release(private, out, "hw1")
    others = [one for one in load_course(private).assignments() if one.name != "hw1"]
    words = [word for one in others for word in (one.folder.name, f"figures/{one.name}")]
    assert [path.name for path in (out / "assignments").iterdir()] == ["hw1_warmups"]
    for name, content in files_of(out).items():
        assert not [word for word in words if word in name or word.encode() in content], name


def test_only_the_allow_list_leaves_and_stubs_are_fresh(private, out):
    folder = private / "assignments/hw1_warmups"
    stub = (folder / "task07_long_sum.py").read_text()
    shutil.copy(private / "solutions_private/hw1_warmups/task07_long_sum.py", folder)
    (folder / "exam.txt").write_text("for staff")
    done = release(private, out, "hw1")
    assert (out / "assignments/hw1_warmups/task07_long_sum.py").read_text() == stub
    assert not list(out.rglob("exam.txt"))
    assert "exam.txt is left out" in done.notes[0]


@pytest.mark.parametrize("name", ["hw1_warmups/task07_long_sum.py", "hw2_gcn/max_pool_kernel.py"])
def test_a_solution_stops_the_release_however_it_is_laid_out(private, out, name):
    lines = first_body(private, name).replace(" = ", "=").split("\n")
    append(private / HANDOUT, "".join(f"\t{line}  # a hint\r\n\r\n" for line in lines))
    with pytest.raises(UsageError, match=f"{HANDOUT} holds the solution of .*{name}"):
        release(private, out, "hw1")
    assert not out.exists()


def test_a_short_body_counts_only_with_what_leads_up_to_it(private, out):
    helper = "\n\ndef halve(length):\n    # BEGIN SOLUTION task01\n    return length // 2\n"
    solution = private / "solutions_private/hw1_warmups/task01_constant_add.py"
    append(solution, helper + "    # END SOLUTION\n")
    append(private / HANDOUT, "\n    return length // 2\n")
    release(private, out, "hw1")
    append(private / HANDOUT, re.sub(r"# .*", "", solution.read_text()[-260:]))
    with pytest.raises(UsageError, match="the solution of task01"):
        release(private, out, "hw1")


def test_a_hidden_test_stops_the_release(private, out):
    folder = private / "assignments/hw1_warmups"
    hidden = (folder / "hidden_tests/test_hidden.py").read_text()
    append(folder / "tests/test_public.py", re.search(r"(?s)\ndef test_.*?\n\n\n", hidden)[0])
    with pytest.raises(UsageError, match=r"test_public\.py holds the hidden test test_"):
        release(private, out, "hw1")


def test_a_link_to_a_solution_stops_the_release(private, out):
    link = private / "assignments/hw1_warmups/tests/helper.py"
    link.symlink_to(private / "solutions_private/hw1_warmups/task09_flash_attention.py")
    with pytest.raises(UsageError, match=r"helper\.py holds the solution of task09"):
        release(private, out, "hw1")


def test_a_leak_leaves_the_earlier_release_as_it_was(private, out):
    release(private, out, "hw1")
    (out / "notes.txt").write_text(f"seed: {SEED}", encoding="utf-16")
    before = files_of(out)
    with pytest.raises(UsageError, match=r"notes\.txt holds the secret seed"):
        release(private, out, "hw2")
    assert files_of(out) == before


def test_an_update_keeps_assignments_and_removes_only_its_own_files(private, out):
    retired = private / "assignments/hw1_warmups/tests/test_retired.py"
    retired.write_text("")
    release(private, out, "hw1")
    (out / "syllabus.md").write_text("ours")
    retired.unlink()
    append(private / "solutions_private/hw1_warmups/task01_constant_add.py", "# A new remark.\n")
    done = release(private, out, "hw2")
    assert done.assignments == ("hw1", "hw2")
    assert (out / "syllabus.md").exists() and not list(out.rglob("test_retired.py"))
    assert [note for note in done.notes if "task01_constant_add.py has changed" in note]


def test_an_assignment_that_is_left_out_is_not_released_and_stays_secret(private, out):
    append(private / "course.toml", 'leave_out = ["HW2", "hw3_throughput", "practice"]\n')
    done = release(private, out)
    assert "hw1" in done.assignments and not {"hw2", "hw3", "practice"} & set(done.assignments)
    assert not [name for name in files_of(out) if re.search("hw2|hw3|practice", name)]
    with pytest.raises(UsageError, match="has hw2 in leave_out"):
        release(private, out, "hw2")
    append(private / HANDOUT, first_body(private, "hw2_gcn/max_pool_kernel.py"))
    with pytest.raises(UsageError, match="holds the solution"):
        release(private, out, "hw1")


def test_what_students_have_is_not_taken_back(private, out):
    release(private, out, "hw2")
    append(private / "course.toml", 'leave_out = ["hw2"]\n')
    with pytest.raises(UsageError, match="students have it already"):
        release(private, out, "hw1")


def test_a_written_question_s_template_is_released_but_no_report(private, out):
    folder, rubric = private / "assignments/hw2_gcn", '[{ id = "a", title = "A", points = 0 }]'
    task = f'id = "why"\ntitle = "Why"\nfile = "answers.md"\npoints = 0\nrubric = {rubric}'
    append(folder / "assignment.toml", f"\n[[task]]\n{task}\n")
    (folder / "answers.md").write_text("1. Why?\n")
    (folder / "report.pdf").write_text("A model report")
    (note,) = release(private, out, "hw2").notes
    assert (out / "assignments/hw2_gcn/answers.md").read_text() == "1. Why?\n"
    assert "report.pdf is left out" in note and not list(out.rglob("report.pdf"))
    theirs = load_course(out)
    hw2 = theirs.assignment("hw2")
    assert unanswered(theirs, hw2, {"answers.md": b"1. Why?\r\n"}) == ["answers.md"]
    assert unanswered(theirs, hw2, {"answers.md": b"1. Why?\nBecause.\n"}) == []
    (out / MANIFEST).write_text("<<<<<<<")
    assert unanswered(theirs, hw2, {"answers.md": b"1. Why?\n"}) == []


def test_a_missing_template_and_a_stale_benchmark_are_noted(private, out):
    folder, rubric = private / "assignments/hw2_gcn", '[{ id = "a", title = "A", points = 0 }]'
    task = f'id = "why"\ntitle = "Why"\nfile = "answers.md"\npoints = 0\nrubric = {rubric}'
    append(folder / "assignment.toml", f"\n[[task]]\n{task}\n")
    hw2 = load_course(private).assignment("hw2")
    source = b'Benchmark("axpy", f, g), Benchmark("given", function=f), Benchmark("why", f, g)'
    *_, template, benchmark = _notes(hw2, {"assignments/hw2_gcn/benchmarks.py": source}, out)
    assert "no assignments/hw2_gcn/answers.md" in template and "no task (axpy)" in benchmark


def test_the_current_assignment_is_a_released_one(private, out):
    release(private, out, "hw2")
    assert load_course(out).assignment().name == "hw2"


def test_a_folder_that_holds_something_else_is_refused(private, autograder):
    before = files_of(private)
    done = autograder("release", "--out", private, "--course", private)
    assert done.returncode == 2 and "neither empty nor an earlier release" in done.stderr
    assert files_of(private) == before


@pytest.mark.parametrize("text", ["{", '{"version": 2}', '{"files": ["../other.txt"]}'])
def test_a_bad_manifest_is_refused(private, out, text):
    out.mkdir()
    (out / MANIFEST).write_text(text)
    with pytest.raises(UsageError, match=MANIFEST):
        release(private, out)


def test_slurm_scripts_carry_the_settings(private, out, tmp_path):
    settings = '[slurm]\naccount = "cs1"\ngpus = "a100:1"\ndebug_gpus = "a100_1g.5gb:1"\n'
    settings += 'options = ["--comment=$(echo a); b"]\n'
    append(private / "course.toml", settings)
    release(private, out, "hw1")
    for name, gpus in (("test", "a100_1g.5gb:1"), ("bench", "a100:1")):
        options = re.findall(r"(?m)^#SBATCH (.*)", (out / f"slurm/{name}.sbatch").read_text())
        assert {"--account=cs1", f"--gpus={gpus}"} <= set(options)
        assert not [option for option in options if "partition" in option]
    for name in ("make", "srun"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (tmp_path / name).chmod(0o755)

    def run(*command):
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.check_output(command, cwd=out, env=env, text=True)

    assert run("slurm/bench.sbatch", "HW=hw1") == "make bench HW=hw1\n"
    shell = run("slurm/shell.sh", "--time=5")
    assert re.fullmatch(r"make setup\nsrun --account=cs1 .* --time=5 --pty bash\n", shell)
    assert "--comment=$(echo a); b --time" in shell


def test_a_slurm_setting_cannot_become_a_command(private, out):
    append(private / "course.toml", '[slurm]\naccount = "cs1; echo"\n')
    with pytest.raises(UsageError, match="account"):
        release(private, out, "hw1")


def test_a_task_without_a_test_is_not_released(private, out):
    settings = private / "assignments/hw1_warmups/assignment.toml"
    extra = 'id = "extra"\ntitle = "E"\nfile = "task01_constant_add.py"\nentry = "f(x)"\npoints = 0'
    settings.write_text(f"{settings.read_text()}\n[[task]]\n{extra}\n")
    with pytest.raises(UsageError, match="extra has no test"):
        release(private, out, "hw1")
    assert not out.exists()


def test_students_are_told_the_deadline_and_its_price(private, out):
    settings, course = private / "assignments/hw1_warmups/assignment.toml", private / "course.toml"
    settings.write_text("due = 2030-10-01T23:59:59-04:00\n" + settings.read_text())
    course.write_text(course.read_text() + "[late]\npercent_per_day = 7.5\nmax_days = 3\n")
    release(private, out, "hw1")
    for words in ("2030-10-01 23:59 (UTC-04:00)", "loses 7.5%", "more than 3 days"):
        assert words in (out / "README.md").read_text()
