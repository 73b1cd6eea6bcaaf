"""Which pairs come first. The class is 60 independent, model-written hand-ins of hw1."""

import random
import re

import pytest
from samples import ROOT

from autograder.audit.variants import solution_files
from autograder.classroom.exports.handin import Person
from autograder.classroom.similarity.given import Given
from autograder.classroom.similarity.profile import profile
from autograder.classroom.similarity.ranking import MOST_PAIRS, Work, rank
from autograder.classroom.similarity.traits import View
from scripts import disguise
from scripts.sample_class import read_folders


@pytest.fixture(scope="module")
def honest():
    return read_folders(ROOT / "tests/fixtures/similarity/class.tar.xz")


@pytest.fixture(scope="module")
def given(course):
    found = Given(course, course.assignment("hw1"))
    found.files = {name: text for name, text in found.files.items() if "tests/" not in name}
    return found


def ranked(handins, given, people=None):
    works = [Work(n, (people or {}).get(n, ()), files.copy) for n, files in handins.items()]
    return [(p.first.name, p.second.name, p.score) for p in rank(works, given)[0]]


def computation(files, view=View.COMPUTATION):
    found = profile(files, set())
    return set(found.traits[found.parts % len(View) == view])


def last_tasks(files, count):
    return dict(sorted(files.items())[-count:])


@pytest.mark.slow
def test_six_disguised_copies_are_the_top_six(honest, given):
    def copy(number, how):
        return disguise.disguised(honest[f"student-{number}"], how)

    copies = {
        "student-01": copy("01", disguise.HEAVY),
        "student-12": {"src/all.py": "\n".join(copy(12, disguise.MEDIUM).values())},
        "student-25": {n: t + "def (:\n" for n, t in copy(25, disguise.LIGHT).items()},
        "student-38": copy(38, disguise.REWRITTEN),
        "student-44": honest["student-60"] | last_tasks(copy(44, disguise.HEAVY), 5),
        "student-51": copy(51, disguise.HEAVY),
    }
    handins = {name: files for name, files in honest.items() if name != "student-60"}
    pairs = ranked(handins | {f"copy-of-{name}": files for name, files in copies.items()}, given)
    assert {(a, b) for a, b, _ in pairs[:6]} == {(name, f"copy-of-{name}") for name in copies}


@pytest.mark.slow
def test_six_model_written_copies_are_the_top_six(honest, given):
    copies = read_folders(ROOT / "tests/fixtures/similarity/copies-1.tar.xz")
    assert {f"copy-of-{a}" for a, b, _ in ranked(honest | copies, given)[:6] if a in b} == {*copies}


@pytest.mark.slow
def test_a_ring_of_five_does_not_hide_itself(honest, given):
    ring = {
        f"ring-{n}": disguise.disguised(honest["student-31"], disguise.HEAVY, n) for n in "1234"
    }
    pairs = ranked(honest | ring, given)
    assert {name for pair in pairs[:10] for name in pair[:2]} == {*ring, "student-31"}


@pytest.mark.parametrize(
    "how",
    [*disguise.HEAVY, disguise.reorder_parameters, disguise.add_helpers],
    ids=lambda how: how.__name__,
)
def test_a_disguise_leaves_the_computation_as_it_was(honest, how):
    for name in ("student-01", "student-15", "student-27"):
        files = last_tasks(honest[name], 2)
        assert computation(disguise.disguised(files, [how])) == computation(files)


@pytest.mark.parametrize(
    ("view", "plain", "restyled"),
    [
        (View.COMPUTATION, "x = tl.sum(tl.load(p, n))", "x = tl.sum(tl.load(p, n, other=0.0), 0)"),
        (View.COMPUTATION, "x = p - 1e9", "x = tl.constexpr(-1e9) + p"),
        (View.COMPUTATION, "x = p", "x = p; assert n > 0; tl.static_assert(n % 2 == 0)"),
        (View.OUTLINE, "x = p", "x = p; spare = n * 3"),
        (View.OUTLINE, "x = tl.exp(p)", "x = tl.exp2(p * 1.44269504)"),
        (View.OUTLINE, "x = tl.program_id(0)", "x = tl.program_id(1)"),
        (View.OUTLINE, "x = tl.zeros([n])", "x = tl.full([n], 0.0)"),
        (View.OUTLINE, "for x in range(0, n, 8): pass", "for i in range(n // 8): x = i * 8"),
    ],
)
def test_style_is_seen_through(view, plain, restyled):
    texts = (f"def f(p, n):\n    {line}\n    tl.store(p, x)" for line in (plain, restyled))
    first, second = (computation({"a.py": text}, view) for text in texts)
    assert first and first == second


def test_a_helper_is_read_as_its_body():
    plain = "def f(p, n):\n    tl.store(p + tl.arange(0, n), 1 - n)"
    split = (
        "def g(q, k):\n    return tl.arange(0, k) + q\ndef f(p, n):\n    tl.store(g(p, n), 1 - n)"
    )
    assert computation({"a.py": plain}) == computation({"a.py": split})
    assert computation({"a.py": plain}) != computation({"a.py": plain.replace("1 - n", "n - 1")})


@pytest.mark.parametrize("others", [0, 1, 5])
def test_identical_files_come_first_in_any_class(honest, given, others):
    little = {"task01_constant_add.py": honest["student-31"]["task01_constant_add.py"]}
    near = {
        f"near-{n}": {"a.py": f"{honest['student-15']['task08_long_softmax.py']}# {n}"}
        for n in range(others)
    }
    assert ranked({**near, "a": little, "b": little}, given)[0] == ("a", "b", 100)


def test_a_shared_bug_outweighs_a_shared_right_answer(honest, given):
    right = honest["student-31"]["task07_long_sum.py"]
    wrong = right.replace("rows[:, None] * t +", "rows[:, None] * n0 +")
    texts = {f"right-{n}": right for n in range(6)} | {"wrong-1": wrong, "wrong-2": wrong}
    others = iter(honest.values())
    handins = {
        name: disguise.disguised({"a.py": text}, disguise.MEDIUM, name)
        | last_tasks(next(others), 1)
        for name, text in texts.items()
    }
    assert ranked(handins, given)[0][:2] == ("wrong-1", "wrong-2")


def test_what_the_course_gave_out_is_no_pair(course):
    given = Given(course, course.assignment("hw1"))
    stubs = {name: given.files[name] for name in given.assignment.kernel_files}
    primer = {n.replace("/", "-"): f"{t}\n# mine" for n, t in given.files.items() if "primer" in n}
    repository = {
        "repo/conftest.py": "collect_ignore = []",
        "repo/autograder/files.py": (ROOT / "autograder/files.py").read_text(),
        "repo/assignments/hw2_gcn/relu_kernel.py": "def f(x):\n    return x * 3 + 1",
    }
    tidied = disguise.disguised(stubs, disguise.LIGHT)
    assert primer
    kinds = enumerate([stubs, tidied, stubs | primer, stubs | repository, {}] * 2)
    assert ranked({str(n): files for n, files in kinds}, given) == []


@pytest.mark.parametrize(
    ("first", "second", "pairs"),
    [
        (Person("A", id="042"), Person("B", id="42"), 0),
        (Person("A", email="a@example.edu"), Person("B", email="A@example.edu"), 0),
        (Person("A", canvas_id="7"), Person("B", canvas_id="7"), 0),
        (Person("A", id="7"), Person("B", canvas_id="7"), 1),
        (Person("A"), Person("A"), 1),
    ],
)
def test_hand_ins_that_share_a_person_are_no_pair(honest, given, first, second, pairs):
    files = last_tasks(honest["student-01"], 1)
    people = {"a": (Person("C", id="1"), first), "b": (second,)}
    assert len(ranked({"a": files, "b": files}, given, people)) == pairs


def test_cuda_is_compared_too(course):
    assignment = course.assignment("hw4")
    text = solution_files(assignment)["attention_cute.cu"]
    bare = re.sub(r"//.*", "", text)
    renamed = re.sub(r"\b[a-z]\w*\b(?![(:])", r"\g<0>_2", bare).replace(";", ";\n")
    other = "__global__ void f(float* x) { x[threadIdx.x] = expf(x[threadIdx.x]) * 2; }"
    handins = {"a": {"a.cu": text}, "b": {"b.cu": other}, "c": {"c.cu": renamed}}
    (*best, score), *rest = ranked(handins, Given(course, assignment))
    assert best == ["a", "c"] and score > 45 and all(pair[2] < 10 for pair in rest)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("BLOCK_T):", "BLOCK_T)"),
        ("    rows =", "      rows ="),
        ("axis=1)", "axis=1"),
        ("import", "%"),
    ],
)
def test_a_syntax_error_spoils_only_its_line(honest, old, new):
    text = honest["student-31"]["task07_long_sum.py"]
    whole, damaged = computation({"a.py": text}), computation({"a.py": text.replace(old, new)})
    assert old in text and len(whole & damaged) > 0.8 * len(whole)


def test_any_text_can_be_compared(honest, given):
    chance, handins = random.Random(0), {}
    pieces = [*"()[]{}:,\n\t\\\"'#\0\x0c é", '"""', "def ", "\nclass A:", "lambda ", "/*", "*", ""]
    for n in range(120):
        text = list(chance.choice(list(honest.values()))["task08_long_softmax.py"])
        for _ in range(chance.choice([1, 3, 30])):
            text[chance.randrange(len(text))] = chance.choice(pieces)
        handins[str(n)] = {chance.choice(["a.py", "a.ipynb", "a.cu"]): "".join(text)}
    assert 0 < len(ranked(handins, given)) <= MOST_PAIRS


@pytest.mark.slow
def test_a_strange_submission_stops_nothing(honest, given):
    calls = "".join(f"def f{n}(x):\n    return {f'f{n + 1}(x) + ' * 60}x\n" for n in range(9))
    strange = [
        "x = " + "1 + " * 250_000 + "1",
        "def f(x):\n    return " + "-" * 1900 + "x",
        "def f(x):\n    return (x\n" + "+ x\n" * 20_000 + ")",
        "def f(x):\n" + "    x = x + x\n" * 70_000,
        "def f(x):\n    return 0x" + "f" * 1500,
        "def f(x):\n    return tl.Sub() + tl.Subscript()",
        "(\n" * 500_000,
        calls,
    ]
    files = honest["student-01"]
    handins = {str(n): {"a.py": text} for n, text in enumerate(strange)}
    handins |= {"a": files, "b": files | {f"{n}.py": f"# {n}\n" * 200_000 for n in range(9)}}
    pairs, notes = rank([Work(name, (), each.copy) for name, each in handins.items()], given)
    best = next(iter(pairs))
    assert (best.first.name, best.second.name) == ("a", "b")
    assert "b is very large, so only a part of it was compared." in notes
