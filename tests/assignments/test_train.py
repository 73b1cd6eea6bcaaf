"""hw2's data sets, model and training script."""

import importlib
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from autograder.errors import UsageError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("hw2")]

ROOT = Path(__file__).resolve().parents[2]
HW2 = ROOT / "assignments" / "hw2_gcn"
MUTAG = ROOT.parent / "shared" / "data" / "MUTAG"
NO_GPU = {**os.environ, "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(ROOT)}


@pytest.fixture
def hw2(course):
    """Skips the test if the course leaves it out."""
    return course.assignment("hw2")


# A path of three nodes in class -1, and an edge in class 1.
TU = {
    "A": "1, 2\n2, 1\n2, 3\n3, 2\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n1\n2\n2\n",
    "graph_labels": "-1\n1\n",
    "node_labels": "3\n7\n3\n7\n7\n",
}


@pytest.fixture(scope="module")
def train():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(HW2)
        patch.setattr(sys, "dont_write_bytecode", True)
        yield importlib.import_module("train")
    for name in ("train", "model", "graphs"):
        del sys.modules[name]


def tu_folder(path, encoding="utf-8", **changes):
    path.mkdir(exist_ok=True)
    for part, text in {**TU, **changes}.items():
        (path / f"T_{part}.txt").write_bytes(text.encode(encoding))
    return path


def pt_file(path, graphs, **changes):
    content = {
        "dataset_name": "saved",
        "split": "train",
        "num_features": 4,
        "num_classes": 2,
        "X": [graph.features for graph in graphs],
        "A": [graph.adjacency for graph in graphs],
        "y": [torch.tensor([graph.label]) for graph in graphs],
    }
    torch.save({**content, **changes}, path)
    return path


@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-16", " \r\n\r\n")])
def test_tu_folders_share_their_labels(train, tmp_path, encoding, end):
    saved = {part: text.replace("\n", end) for part, text in TU.items()}
    first, second = train.graphs.load(
        tu_folder(tmp_path / "a", encoding, **saved),
        tu_folder(tmp_path / "b", graph_labels="1\n1\n", node_labels="7\n" * 5),
    )
    assert [graph.label for graph in first.graphs + second.graphs] == [0, 1, 1, 1]
    assert first.graphs[0].adjacency.tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert first.graphs[0].features[:, :2].tolist() == [[1, 0], [0, 1], [1, 0]]
    assert first.graphs[0].features[:, 2:].argmax(1).tolist() == [1, 2, 1]
    assert torch.equal(first.graphs[1].features, second.graphs[1].features)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"A": "0, 1\n"}, "ids run from 1 to 5"),
        ({"A": "3, 4\n"}, "two different graphs"),
        ({"A": "1, 2\nfrom, to\n"}, "T_A.txt:2 must hold 2 numbers"),
        ({"node_labels": "1\n"}, "1 lines for 5 nodes"),
        ({"graph_labels": "1\n2\n3\n"}, "Graph 3 of T has 0 nodes"),
        ({"node_attributes": "0,5;1,5\n" * 5}, "attributes.txt:1 must hold 2 numbers"),
        ({}, "too few graphs"),
    ],
)
def test_bad_tu_folders(train, tmp_path, changes, message):
    with pytest.raises(UsageError, match=message):
        train.graphs.load(tu_folder(tmp_path, **changes), None)


def test_damaged_tu_files_are_read_or_refused(train, tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(150):
        part = chance.choice(list(TU))
        text = list(TU[part])
        text[chance.randrange(len(text))] = chance.choice(["", "\n", "9", "-", ".", "e99", "nan"])
        folder = tu_folder(tmp_path, **{part: "".join(text)})
        try:
            data, _ = train.graphs.load(folder, folder)
        except UsageError:
            refused += 1
        else:
            assert all(len(graph.features) == len(graph.adjacency) > 0 for graph in data.graphs)
    assert 0 < refused < 150


def test_pt_files(train, tmp_path):
    graphs, file = train.graphs.generate().graphs[:10], tmp_path / "data.pt"
    training, test = train.graphs.load(pt_file(file, graphs), None)
    assert (len(training.graphs), sorted(graph.label for graph in test.graphs)) == (8, [0, 1])
    for changes, message in [
        ({"split": random.Random()}, "plain tensors"),  # only a full unpickling would build it
        ({"num_features": 5}, "rows of 5 features"),
        ({"y": [2] * 10}, "from 0 to 1"),
        ({"A": []}, "an item for each graph"),
    ]:
        with pytest.raises(UsageError, match=message):
            train.graphs.load(pt_file(file, graphs, **changes), None)
    with pytest.raises(UsageError, match="Cannot read"):
        train.graphs.load(tmp_path / "absent.pt", None)


def test_a_batch_gives_each_graph_the_formula(train):
    graphs = train.graphs.generate().graphs[:5]
    network = train.model.GCN(4, 8, 2, train.model.kernels("torch"))
    [batch] = train.model.batches(graphs, "cpu")
    for graph, logits in zip(graphs, network(batch), strict=True):
        a = (graph.adjacency + torch.eye(len(graph.adjacency))) / 3  # each node has two neighbours
        h = (a @ (a @ graph.features @ network.first).relu() @ network.second).relu()
        torch.testing.assert_close(logits, h.amax(0) @ network.classifier + network.bias)


@pytest.mark.skipif(not MUTAG.is_dir(), reason="needs the MUTAG data set")
def test_torch_beats_the_majority_on_mutag(train):
    training, test = train.graphs.load(MUTAG, None)
    assert len(training.graphs) + len(test.graphs) == 188
    *_, last = train.train(training, test, "torch", epochs=30)
    assert last.test_accuracy > train.majority_accuracy(training, test)


def test_the_kernel_types_match(train, tmp_path):
    data = pt_file(tmp_path / "data.pt", train.graphs.generate().graphs[:10])
    command = [sys.executable, ROOT / "benchmarks" / "gcn_training.py", data, "--epochs=3"]
    done = subprocess.run(command, cwd=tmp_path, env=NO_GPU, capture_output=True, text=True)
    assert "differ by " in done.stdout, done.stderr
    assert float(done.stdout.partition("differ by ")[2].split()[0]) < 1e-3  # products in TF32
    assert (tmp_path / "out" / "gcn_training.png").is_file()


def test_training_reaches_the_students_backward_kernel(course, tmp_path):
    """All is solved but the last kernel that a step runs, which the message must name."""
    folder = Path(shutil.copytree(HW2, tmp_path / "assignments" / HW2.name))
    solutions = course.assignment("hw2").solutions
    shutil.copy(solutions / "max_pool_kernel.py", folder)
    source = (solutions / "relu_kernel.py").read_text()
    stub = source.replace("# BEGIN SOLUTION relu_backward", "raise NotImplementedError")
    (folder / "relu_kernel.py").write_text(stub)
    command = [sys.executable, folder / "train.py", "--hidden_units=8"]
    done = subprocess.run(command, cwd=tmp_path, env=NO_GPU, capture_output=True, text=True)
    assert done.returncode == 1
    line = next(n for n, text in enumerate(stub.split("\n"), 1) if "_backward[grid]" in text)
    assert done.stderr == f"relu_kernel.py:{line}: Not started. `make test` says more.\n"
