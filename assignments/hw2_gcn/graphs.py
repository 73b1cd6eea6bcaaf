"""Data sets of labelled graphs: .pt files, folders in TU format, and a generated one. Given."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import one_hot

from autograder.errors import UsageError
from autograder.text import decode

MOST_NODES = 16384  # in one graph, whose dense adjacency matrix then takes 1 GiB
TOP_DEGREE = 8  # as a feature, any higher degree counts as this one


@dataclass(frozen=True)
class Graph:
    features: torch.Tensor  # (nodes, features)
    adjacency: torch.Tensor  # (nodes, nodes), dense
    label: int


@dataclass(frozen=True)
class Dataset:
    name: str
    num_features: int
    num_classes: int
    graphs: tuple[Graph, ...]


def load(train: Path | None, test: Path | None) -> tuple[Dataset, Dataset]:
    """The graphs to train on and to test on. With no `test`, a fifth of `train` is held out."""
    if train is None and test is not None:
        raise UsageError("--test_dataset needs a --train_dataset.")
    paths = [path for path in (train, test) if path is not None]
    # Folders are read together, so that a label means the same in both.
    from_folders = iter(_read_folders([path for path in paths if path.is_dir()]))
    found = [next(from_folders) if path.is_dir() else _read_file(path) for path in paths]
    if len(found) < 2:
        return hold_out(found[0] if found else generate())
    forms = [f"{data.num_features} features and {data.num_classes} classes" for data in found]
    if forms[0] != forms[1]:
        raise UsageError(f"{train} has {forms[0]}, but {test} has {forms[1]}.")
    return found[0], found[1]


def hold_out(data: Dataset, seed: int = 0) -> tuple[Dataset, Dataset]:
    """A random fifth, with each class in its usual share."""
    if len(data.graphs) < 5:
        raise UsageError(f"{data.name} has too few graphs to hold some out. Give a --test_dataset.")
    order = torch.randperm(len(data.graphs), generator=torch.Generator().manual_seed(seed))
    graphs = sorted((data.graphs[index] for index in order), key=lambda graph: graph.label)
    kept = tuple(graph for index, graph in enumerate(graphs) if index % 5 != 4)
    return replace(data, graphs=kept), replace(data, graphs=tuple(graphs[4::5]))


def generate() -> Dataset:
    """Rings with two marked nodes, which are neighbours in class 1 and far apart in class 0.

    The features alone say nothing of the class: a model has to use the edges.
    """
    generator = torch.Generator().manual_seed(0)
    graphs = []
    for index in range(80):
        nodes, label = int(torch.randint(8, 15, (), generator=generator)), index % 2
        kinds = torch.randint(1, 4, (nodes,), generator=generator)
        kinds[[0, 1 if label else nodes // 2]] = 0
        ring = torch.eye(nodes).roll(1, dims=0)
        graphs.append(Graph(one_hot(kinds, 4).float(), ring + ring.T, label))
    return Dataset("rings", 4, 2, tuple(graphs))


def _read_file(path: Path) -> Dataset:
    try:
        # Without weights_only, a .pt file is a pickle, and can run any code.
        data = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:
        raise UsageError(
            f"{path} is not a .pt file of plain tensors, numbers, strings, lists and dicts. "
            "For a data set in TU format, name its unpacked folder."
        ) from error
    keys = ("num_features", "num_classes", "X", "A", "y")
    if missing := [key for key in keys if not isinstance(data, dict) or key not in data]:
        raise UsageError(f"{path} must hold a dict with the key {missing[0]}.")
    try:
        features, classes = int(data["num_features"]), int(data["num_classes"])
        if not len(data["X"]) == len(data["A"]) == len(data["y"]) > 0:
            raise ValueError("X, A and y need an item for each graph")
        items = enumerate(zip(data["X"], data["A"], data["y"], strict=True))
        graphs = tuple(_graph(index, *item, features, classes) for index, item in items)
    except (TypeError, ValueError, RuntimeError) as error:
        raise UsageError(f"{path}: {error}.") from error
    return Dataset(str(data.get("dataset_name", path.stem)), features, classes, graphs)


def _graph(index: int, x: Any, a: Any, y: Any, features: int, classes: int) -> Graph:
    x, a, y = (torch.as_tensor(item).detach() for item in (x, a, y))
    if x.shape[1:] != (features,) or not 0 < len(x) <= MOST_NODES:
        raise ValueError(f"X[{index}] must have 1 to {MOST_NODES} rows of {features} features")
    if a.shape != (len(x), len(x)):
        raise ValueError(f"A[{index}] must be {len(x)} × {len(x)}, as X[{index}] has {len(x)} rows")
    x, a = x.to_dense().float(), a.to_dense().float()
    if not (x.isfinite().all() and a.isfinite().all() and (a >= 0).all()):
        raise ValueError(f"X[{index}] and A[{index}] must be finite, and A not negative")
    if y.numel() != 1 or y.item() not in range(classes):
        raise ValueError(f"y[{index}] must be one whole number from 0 to {classes - 1}")
    return Graph(x, a, int(y))


@dataclass(frozen=True)
class _Tables:
    """A TU folder's files. Ids count from 0 here, and from 1 there."""

    name: str
    edges: torch.Tensor
    graph_of_node: torch.Tensor
    graph_labels: torch.Tensor
    node_labels: torch.Tensor
    attributes: torch.Tensor


def _read_folders(folders: Sequence[Path]) -> list[Dataset]:
    found = [_read_tables(folder) for folder in folders]
    if not found:
        return []
    classes = torch.cat([tables.graph_labels for tables in found]).unique()
    kinds = torch.cat([tables.node_labels for tables in found]).unique()
    return [_from_tables(tables, classes, kinds) for tables in found]


def _from_tables(tables: _Tables, classes: torch.Tensor, kinds: torch.Tensor) -> Dataset:
    """A node's features are its label and its degree, both one-hot, and then its attributes.

    Normalising Ã and pooling by maximum hide the degrees, and many data sets turn on them.
    """
    kind_of_node = one_hot(torch.searchsorted(kinds, tables.node_labels), len(kinds))
    degrees = tables.edges[:, 0].bincount(minlength=len(kind_of_node)).clamp(max=TOP_DEGREE)
    parts = [kind_of_node, one_hot(degrees, TOP_DEGREE + 1), tables.attributes]
    features = torch.cat(parts, dim=1).float()
    graph_of_edge = tables.graph_of_node[tables.edges[:, 0]]
    graphs = []
    for index, label in enumerate(torch.searchsorted(classes, tables.graph_labels).tolist()):
        nodes = (tables.graph_of_node == index).nonzero()[:, 0]
        if not 0 < len(nodes) <= MOST_NODES:
            raise UsageError(
                f"Graph {index + 1} of {tables.name} has {len(nodes)} nodes, not 1 to {MOST_NODES}."
            )
        rows, cols = torch.searchsorted(nodes, tables.edges[graph_of_edge == index]).T
        adjacency = torch.zeros(len(nodes), len(nodes))
        adjacency[rows, cols] = 1
        graphs.append(Graph(features[nodes], adjacency, label))
    return Dataset(tables.name, features.shape[1], len(classes), tuple(graphs))


def _read_tables(folder: Path) -> _Tables:
    # An unpacked download may have the files one folder down.
    found = [*folder.glob("[!.]*_A.txt")] or [*folder.glob("*/[!.]*_A.txt")]
    if len(found) != 1:
        raise UsageError(f"{folder} must hold one data set in TU format, with one NAME_A.txt.")
    name = found[0].name.removesuffix("_A.txt")

    def file(part: str) -> Path:
        return found[0].with_name(f"{name}_{part}.txt")

    graph_labels = _numbers(file("graph_labels"), columns=1)[:, 0]
    graph_of_node = _ids(file("graph_indicator"), 1, most=len(graph_labels))[:, 0]
    nodes = len(graph_of_node)
    edges = _ids(file("A"), 2, most=nodes)
    if (graph_of_node[edges[:, 0]] != graph_of_node[edges[:, 1]]).any():
        raise UsageError(f"{file('A')} has an edge between two different graphs.")

    def for_each_node(part: str, columns: int | None) -> torch.Tensor:
        if not file(part).exists():
            return torch.zeros(nodes, columns or 0, dtype=torch.float64)
        table = _numbers(file(part), columns)
        if len(table) != nodes:
            raise UsageError(f"{file(part)} has {len(table)} lines for {nodes} nodes.")
        return table

    node_labels = for_each_node("node_labels", 1)[:, 0]
    attributes = for_each_node("node_attributes", None)
    return _Tables(name, edges, graph_of_node, graph_labels, node_labels, attributes)


def _ids(path: Path, columns: int, most: int) -> torch.Tensor:
    table = _numbers(path, columns)
    wrong = table[(table < 1) | (table > most) | (table != table.round())]
    if len(wrong):
        raise UsageError(f"{path} has the id {wrong[0]:g}, where ids run from 1 to {most}.")
    return table.long() - 1


def _numbers(path: Path, columns: int | None) -> torch.Tensor:
    try:
        text = decode(path.read_bytes()).replace("−", "-").replace('"', "")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        # Beside semicolons a comma may be a decimal point, so there it splits nothing.
        if not (fields := re.findall(r"[^;\s]+" if ";" in line else r"[^,\s]+", line)):
            continue
        columns = columns or len(fields)
        try:
            rows.append([float(field) for field in fields])
            if len(fields) != columns or not all(map(math.isfinite, rows[-1])):
                raise ValueError
        except ValueError:
            wanted = "one number" if columns == 1 else f"{columns} numbers"
            raise UsageError(f"{path}:{number} must hold {wanted}, not {line[:40]!r}.") from None
    if not rows:
        raise UsageError(f"{path} is empty.")
    return torch.tensor(rows, dtype=torch.float64)
