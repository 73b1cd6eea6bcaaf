"""Disguised copies of a hand-in, for the tests and the benchmark of similarity. None is run."""

import ast
import builtins
import copy
import random
import re
from collections.abc import Callable, Mapping, Sequence

Disguise = Callable[[ast.Module, random.Random], None]
_PARAMETERS = {
    "load": ["pointer", "mask", "other"],
    "store": ["pointer", "value", "mask"],
    "program_id": ["axis"],
    "sum": ["input", "axis"],
    "max": ["input", "axis"],
}
_HABITS = [
    ("x.numel()", "x.shape[0]"),
    ("x.size(0)", "len(x)"),
    ("y.numel()", "y.shape[0]"),
    ("y.size(0)", "len(y)"),
    ("torch.empty", "torch.zeros"),
    ("torch.empty_like", "torch.zeros_like"),
    ("tl.exp", "tl.exp2"),
]
_IDIOMS = [
    (r"triton\.cdiv\(([\w.]+), (\w+)\)", r"((\1 + \2 - 1) // \2)"),
    (r"\((\w+) \+ (\w+) - 1\) // \2", r"triton.cdiv(\1, \2)"),
    (r"tl\.arange\(0, (\w+)\)", r"span(\1)"),
    (
        r"( +)for (\w+) in range\(0, (\w+), (\w+)\):\n((?:\1 .*\n)+)",
        r"\1\2 = 0\n\1while \2 < \3:\n\5\1    \2 += \4\n",
    ),
]
_STYLES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"lambda \w+: (\(.*\))$", lambda m: re.sub(r"\w+\['\w+'\]", "64", m[1])),
    (r"(\w+)\.(?:numel\(\)|size\(0\))", r"\1.shape[0]"),
    (r"(\w+), (\w+) = (\w+)\.shape$", r"\1, \2 = \3.size(0), \3.size(1)"),
    (r"torch\.empty\(\((\w+, \w+)\),", r"torch.empty(\1,"),
    (r", dtype=\w+\.dtype", ""),
    (r"(tl\.(?:sum|max)\(\w+), (?:axis=)?0\)", r"\1)"),
    (r"(tl\.(?:sum|max)\(\w+)\)", r"\1, axis=0)"),
    (r"tl\.zeros\((\([\w, ]+\)|\[[\w, ]+\]),", r"tl.full(\1, 0.0,"),
    (r"(\w+)(\[[:None, ]+\]) < ([\w.]+)", r"(\1 < \3)\2"),
    (r"tl\.maximum\((\w+), 0(?:\.0)?\)", r"tl.where(\1 > 0, \1, 0.0)"),
    (r"tl\.exp2\((\([^()]*\)|\w+) \* LOG2_E\)", r"tl.exp(\1)"),
    (r"\b1\.442695\d*", "tl.constexpr(1.44269504)"),
    (
        r"( +)for (\w+) in range\(0, (\w+), (\w+)\):$",
        r"\1for step in range(tl.cdiv(\3, \4)):\n\1    \2 = step * \4",
    ),
]


def disguised(files: Mapping[str, str], how: Sequence[Disguise], seed: int = 0) -> dict[str, str]:
    """Comments and layout are always lost."""
    chance, result = random.Random(seed), {}
    for name, text in files.items():
        module = ast.parse(text)
        for disguise in how:
            disguise(module, chance)
        result[name] = ast.unparse(ast.fix_missing_locations(module)) + "\n"
    return result


def rename(module: ast.Module, chance: random.Random) -> None:
    nodes = list(ast.walk(module))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.arg for n in nodes if isinstance(n, ast.arg)} - {"device", "dtype", "mask"}
    own |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
    names = {old: f"v{chance.getrandbits(32):x}" for old in sorted(own - set(dir(builtins)))}
    for node in nodes:
        for field in ("id", "arg", "name"):
            if (old := getattr(node, field, None)) in names:
                setattr(node, field, names[old])


def reorder(module: ast.Module, chance: random.Random) -> None:
    for block in _blocks(module):
        for i in chance.choices(range(len(block) - 1), k=3 * (len(block) - 1)):
            a, b = block[i : i + 2]
            if isinstance(a, ast.Assign) and isinstance(b, ast.Assign):
                written = _names(a, ast.Store) | _names(b, ast.Store)
                if not written & _names(a) & _names(b):
                    block[i : i + 2] = b, a
    module.body.sort(key=lambda s: chance.random() if isinstance(s, ast.FunctionDef) else -1)


def swap_operands(module: ast.Module, chance: random.Random) -> None:
    for node in ast.walk(module):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult | ast.BitAnd):
            if chance.random() < 0.7:
                node.left, node.right = node.right, node.left
        elif isinstance(node, ast.Compare) and [type(op) for op in node.ops] == [ast.Lt]:
            node.left, node.ops, node.comparators = node.comparators[0], [ast.Gt()], [node.left]


def switch_keywords(module: ast.Module, chance: random.Random) -> None:
    for node in ast.walk(module):
        if not (isinstance(node, ast.Call) and ast.unparse(node.func).startswith("tl.")):
            continue
        if names := _PARAMETERS.get(getattr(node.func, "attr", "")):
            if node.keywords:
                node.args, node.keywords = node.args + [k.value for k in node.keywords], []
            else:
                node.keywords = [ast.keyword(*pair) for pair in zip(names, node.args, strict=False)]
                node.args = []


def add_temporaries(module: ast.Module, chance: random.Random) -> None:
    for block in _blocks(module):
        for statement in list(block):
            call = getattr(statement, "value", None)
            if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.BinOp):
                name = f"t{chance.getrandbits(32):x}"
                assignment = ast.Assign([ast.Name(name, ast.Store())], call.args[0], lineno=0)
                block.insert(block.index(statement), assignment)
                call.args[0] = ast.Name(name, ast.Load())


def inline_temporaries(module: ast.Module, chance: random.Random) -> None:
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        for block in _blocks(function):
            for statement in list(block):
                stores = [n.id for n in _uses(function, ast.Store)]
                stores += [parameter.arg for parameter in function.args.args]
                match statement:
                    case ast.Assign([ast.Name(name)], ast.BinOp() | ast.Compare() as value) if (
                        name in _names(function, ast.Load)
                        and all(stores.count(each) < 2 for each in _names(statement))
                        and chance.random() < 0.7
                    ):
                        block.remove(statement)
                        _Replace({name: value}).visit(function)


def resize_blocks(module: ast.Module, chance: random.Random) -> None:
    factor = chance.choice([2, 4])
    for node in ast.walk(module):
        if isinstance(node, ast.Constant) and node.value in [1 << n for n in range(3, 14)]:
            node.value = int(str(node.value).split(".")[0]) * factor


def change_habits(module: ast.Module, chance: random.Random) -> None:
    """Real changes, which no reading of the code sees through."""
    swaps = dict(_HABITS) | {new: old for old, new in _HABITS}
    _Replace({old: ast.parse(new, mode="eval").body for old, new in swaps.items()}).visit(module)
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "tl.load":
            rest = [keyword for keyword in node.keywords if keyword.arg != "other"]
            if chance.random() < 0.5:
                padded = len(rest) < len(node.keywords)
                node.keywords = rest if padded else [*rest, ast.keyword("other", ast.Constant(0))]
        elif isinstance(node, ast.FunctionDef):
            node.body = [s for s in node.body if not isinstance(s, ast.Assert)] or [ast.Pass()]
            if not node.decorator_list and node.args.args:
                node.body[:0] = ast.parse(f"assert {node.args.args[0].arg}.numel() > 0").body


def rewrite_idioms(module: ast.Module, chance: random.Random) -> None:
    """Loops, grids and a helper, written another way."""
    text = ast.unparse(ast.fix_missing_locations(module))
    for pattern, replacement in _IDIOMS:
        if chance.random() < 0.6:
            text = re.sub(pattern, replacement, text)
    if "span(" in text:
        text += "\n@triton.jit\ndef span(size: tl.constexpr):\n    return tl.arange(0, size)"
    module.body = ast.parse(text).body


def restyle(module: ast.Module, chance: random.Random) -> None:
    """Wrappers, default arguments, masks and loops, in another person's style."""
    text = ast.unparse(ast.fix_missing_locations(module))
    for pattern, replacement in _STYLES:
        if chance.random() < 0.6:
            text = re.sub(pattern, replacement, text, flags=re.M)
    if re.search(r"program_id\((axis=)?1", text) and chance.random() < 0.5:
        text = re.sub(r"(program_id\((?:axis=)?)(\d)", lambda m: f"{m[1]}{1 - int(m[2])}", text)
    module.body = ast.parse(text).body


def reorder_parameters(module: ast.Module, chance: random.Random) -> None:
    for kernel in _kernels(module):
        names = [parameter.arg for parameter in kernel.args.args]
        calls = [node for node in ast.walk(module) if isinstance(node, ast.Call)]
        calls = [call for call in calls if ast.unparse(call.func).split("[")[0] == kernel.name]
        if kernel.args.defaults or any(isinstance(a, ast.Starred) for c in calls for a in c.args):
            continue
        chance.shuffle(kernel.args.args)
        for call in calls:
            call.args, call.keywords = [], [*map(ast.keyword, names, call.args), *call.keywords]


def add_dead_code(module: ast.Module, chance: random.Random) -> None:
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        if function.args.args and chance.random() < 0.5:
            a, b = (each.arg for each in chance.choices(function.args.args, k=2))
            lines = [f"spare = {a} * {chance.randrange(99)} - {b}", f"assert {a} is not None"]
            lines += [f"tl.static_assert({b} % 2 == 0)"] * bool(function.decorator_list)
            function.body[:0] = ast.parse(chance.choice(lines)).body


def add_helpers(module: ast.Module, chance: random.Random) -> None:
    known = {"tl", *dir(builtins), *(getattr(node, "name", "") for node in module.body)}
    for kernel in _kernels(module):
        for node in ast.walk(kernel):
            if isinstance(node, ast.Assign) and chance.random() < 0.15:
                names = ", ".join(sorted(_names(node.value) - known))
                call = f"h{chance.getrandbits(32):x}({names})"
                helper = f"@triton.jit\ndef {call}:\n    return {ast.unparse(node.value)}"
                module.body += ast.parse(helper).body
                node.value = ast.parse(call, mode="eval").body


LIGHT: list[Disguise] = [rename]
MEDIUM: list[Disguise] = [reorder, swap_operands, switch_keywords, resize_blocks, rename]
HEAVY: list[Disguise] = [inline_temporaries, add_temporaries, *MEDIUM]
REWRITTEN: list[Disguise] = [change_habits, rewrite_idioms, *HEAVY]
RESTYLED: list[Disguise] = [restyle, reorder_parameters, add_dead_code, add_helpers]


class _Replace(ast.NodeTransformer):
    def __init__(self, replacements: Mapping[str, ast.expr]) -> None:
        self.replacements = replacements

    def visit(self, node: ast.AST) -> ast.AST:
        text = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute | ast.Call) else ""
        found = self.replacements.get(text)
        return copy.deepcopy(found) if found else self.generic_visit(node)


def _kernels(module: ast.Module) -> list[ast.FunctionDef]:
    return [n for n in module.body if isinstance(n, ast.FunctionDef) and n.decorator_list]


def _blocks(tree: ast.AST) -> list[list[ast.stmt]]:
    return [n.body for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.For | ast.While)]


def _uses(tree: ast.AST, kind: type) -> list[ast.Name]:
    return [n for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, kind)]


def _names(tree: ast.AST, kind: type = object) -> set[str]:
    return {node.id for node in _uses(tree, kind)}
