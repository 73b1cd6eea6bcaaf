"""The compiler's refusals in plain words, each with its remedy.

Triton's errors have no kinds of their own, so their text and the refused line are all there is to
go by. A refusal that is not listed keeps Triton's words.
"""

import ast
import contextlib
import re

_CONSTANT = (
    "must be known when the kernel is compiled: a number, or a parameter marked `: tl.constexpr`. "
    "A plain argument or a variable is only known at run time"
)
_LOADED = "Use `tl.load(pointer + offsets, mask=...)`"
_NO_ELEMENTS = (
    "Work on whole tiles: choose elements with `tl.where`, or load the part that you need."
)

# A pattern in Triton's words, a pattern in the line, and a sentence that may use their groups.
_REFUSALS = (
    # A crash, whatever the line
    (r"while processing an MLIR pass pipeline", "",
     "One of its passes crashed. That is a fault in Triton, and a GPU would hit it too, so write "
     "the kernel another way. If a loop reduces a tile at each step, try keeping a whole tile of "
     "running values, and reduce it after the loop."),
    # Sizes
    (r"arange's arguments must be", r"arange\(\s*(?!0\s*,)",
     f"Both ends of `tl.arange` {_CONSTANT}. Write `start + tl.arange(0, BLOCK)`."),
    (r"arange's arguments must be", "",
     f"The length of `tl.arange` {_CONSTANT}. Take a fixed block size, and mask the rest."),
    (r"Shape element \d+ must have type", "", f"Each side of a tile {_CONSTANT}."),
    (r"static_range .*not a constexpr", "",
     f"The bounds of `tl.static_range` {_CONSTANT}. Loop with `range`, which takes any "
     "integer."),
    (r"must be a power of 2", "",
     "Each side of a tile must be a power of two. Round the size up in the wrapper, with "
     "`triton.next_power_of_2`, and mask the extra lanes."),
    (r"numel \((\d+)\) exceeds", "",
     "This tile has {0} elements, and a tile may have 2^20. Take a fixed block size, and "
     "cover the input with more programs or a loop."),
    (r"'int' object is not iterable", r"zeros|full",
     "A tile's shape is a tuple, even with one axis: `(BLOCK,)`."),
    # Loops and branches
    (r"Loop-carried variable (\w+) has initial type (.+) but is re-assigned to (.+) in loop", "",
     "`{0}` starts as {1}, but the loop makes it {2}. A variable keeps one type and shape "
     "through a loop, so start it as what it will be, or reduce or cast what you add to it."),
    (r"Mismatched type for (\w+) between then block \((.+)\) and else block \((.+)\)", "",
     "`{0}` is {1} in one branch and {2} in the other. Give it one type and shape, or use "
     "`tl.where`."),
    (r"more than one value is ambiguous|Ternary expression", "",
     "`if` needs one truth value, and a tile has one for each element. Choose element by "
     "element with `tl.where(condition, a, b)`."),
    (r"node type: (Break|Continue)|only have one block|return. statements inside", "",
     "A kernel's loop has no `break`, `continue` or `return`. Put the condition in the "
     "loop's bounds, or in a mask."),
    (r"has no attribute 'func'|Only `range`", "",
     "A kernel's `for` runs only over `range(...)`. Work on a tile whole, with no loop over "
     "its elements."),
    (r"loop bounds and step must all be ints", "",
     "A bound of this loop is a float: `/` always gives one. Use `//`, or `tl.cdiv` to round "
     "up."),
    (r"bound must be a scalar", "", "A bound of this loop is a tile. It must be one integer."),
    # Python that a kernel lacks
    (r"node type: Lambda", "",
     "A kernel cannot hold a lambda. Write the expression out, or define a function with "
     "`@triton.jit`."),
    (r"node type: (\w+)", "", "A kernel cannot hold Python's {0}. Do that part in the wrapper."),
    (r"append", r"\.append\(", "A kernel has no lists. Keep a running value in a tile."),
    (r"is not string|f-string|device_print|breakpoint is not", "",
     'The compiler cannot `print` a tile, format one in an f-string, or stop at a '
     'breakpoint. Remove the line, or use `tl.device_print("name", tile)`. `make debug` '
     'allows all three.'),
    (r"", r"\btriton\.(cdiv)\(",
     "`triton.cdiv` is for the wrapper. Inside a kernel, use `tl.cdiv`."),
    (r"", r"\btriton\.next_power_of_2\(",
     "`triton.next_power_of_2` is for the wrapper. Call it there, and pass the result as a "
     "`tl.constexpr`."),
    (r"(int|float)\(\) argument must be", "",
     "Python's `{0}()` cannot convert a value that is only known at run time. Cast it with "
     "`.to(tl.{0}32)`."),
    (r"has no len\(\)", "", "A kernel has no `len`. Pass the size in as an argument."),
    (r"torch\.dtype", "", "A kernel takes Triton's types, such as `tl.float32`, and not torch's."),
    (r"must be real number|must be Tensor|cannot convert tensor|to_tensor|_semantic",
     r"\b(math|torch|np|numpy|F)\.\w+\(",
     "`{0}`'s functions do not work inside a kernel. Use those of `tl`, or compute a scalar "
     "in the wrapper."),
    (r"global variable (\w+)|Unsupported function referenced: <function (\w+)", r"\b{0}\(",
     "`{0}` is a plain Python function. A kernel can call it only if it has `@triton.jit` "
     "above it."),
    (r"Cannot access global variable (\w+)", "",
     "A kernel cannot read the plain global `{0}`. Pass it as an argument, or define it as "
     "`tl.constexpr(...)`."),
    (r"^(sum|abs|round|pow|any|all) is not defined", "",
     "A kernel does not have Python's `{0}`. Look for it in `tl`."),
    (r"^(\w+) is not defined", "",
     "`{0}` is not defined here. Check its spelling and the kernel's parameters. What is "
     "first assigned inside a loop or one branch is gone after it."),
    (r"__pow__|for \*\*", "",
     "A tile has no `**`. Multiply it by itself, or use libdevice's `pow`."),
    (r"MatMult", "", "A kernel has no `@`. Use `tl.dot`."),
    (r"simultaneous multiple comparison", r"[&|]",
     "`&` and `|` bind more tightly than `<`. Put each comparison in parentheses."),
    (r"simultaneous multiple comparison", "",
     "A kernel cannot chain comparisons. Write `(a <= b) & (b < c)`."),
    (r"module 'triton\.language[\w.]*' has no attribute '(\w+)'", "",
     "Triton has no `tl.{0}`. Build it from the functions that it has, or look in "
     "`triton.language.extra.libdevice`. Infinity is `float('inf')`."),
    (r"'tensor' object has no attribute 'values'|cannot unpack", r"=",
     "This gives one value, and the line unpacks several. A reduction gives its indices too "
     "only with `return_indices=True`."),
    (r"'tensor' object has no attribute '(\w+)'", "",
     "`.{0}` belongs to torch's tensors, and a kernel has only pointers and tiles. Use "
     "`tl`'s functions, and pass sizes and strides in as arguments."),
    (r"index out of range", r"\.shape\[",
     "A pointer has no shape. Pass the tensor's sizes in as arguments."),
    (r"unexpected keyword argument '(dim|keepdim)'", "",
     "`{0}` is torch's word. Triton's are `axis` and `keep_dims`."),
    # Pointers and tiles
    (r"_semantic|create_reduce", r"tl\.(max|min)\(",
     "`tl.{0}` reduces one tile along an axis. To compare element by element, use "
     "`tl.{0}imum`."),
    (r"__setitem__", "",
     "A kernel cannot assign to an index. Write to memory with `tl.store(pointer + offsets, "
     f"values, mask=...)`. {_NO_ELEMENTS}"),
    (r"unsupported tensor index|_semantic", r"\w\[",
     "Brackets can only add an axis, as in `[:, None]`. They cannot index a pointer or a "
     f"tile. {_LOADED} to read memory."),
    (r"operands of type pointer\S* and \S*(float|fp)|operands of type \S*float\S* and pointer", "",
     "This combines a pointer with a float. An offset must be an integer, so divide with "
     f"`//`. For the values that it points to: {_LOADED}."),
    (r"operands of type (\S* and )?pointer|add pointers", "",
     f"This computes with a pointer, and not with the values that it points to. {_LOADED} "
     "first."),
    (r"operands of type \S*float", r"[&|]",
     "`&` and `|` join conditions, and here they meet a float. Put each comparison in "
     "parentheses."),
    (r"Unsupported ptr type (.+) in `(tl\.\w+)`", "",
     "The first argument of `{1}` must be pointers, such as `x_ptr + offsets`, and here it "
     "is {0}."),
    (r"`other` cannot be provided", "",
     "`other=` is the value of the lanes that a mask leaves out, so this load needs `mask=` "
     "too."),
    (r"cannot be block type if pointer", "",
     "The pointer is one address, but the values or the mask are a tile. Add offsets to the "
     "pointer, or reduce the tile to one value."),
    (r"pointer argument to have shape (\[.*\]) but got (\[.*\])", "",
     "The pointers have the shape {1}, but the values or the mask have {0}. Give each axis "
     "its own offsets, with `[:, None]` and `[None, :]`."),
    (r"incompatible dimensions at index \d+: (\d+) and (\d+)", r"tl\.(load|store)\(",
     "The pointers, the mask and the values of this `tl.{2}` need one shape, but an axis has {0} "
     "elements in one of them and {1} in another."),
    (r"incompatible dimensions at index \d+: (\d+) and (\d+)", r"tl\.dot\(",
     "Two tiles here do not broadcast: {0} elements meet {1}. `tl.dot(a, b)` has a's rows and b's "
     "columns, and so must its accumulator. A vector with a value for each row needs `[:, None]`."),
    (r"incompatible dimensions at index \d+: (\d+) and (\d+)", "",
     "Two tiles here do not broadcast: one axis has {0} elements in one, and {1} in the "
     "other. Check which index gets `[:, None]`, and which axis was reduced."),
    (r"Cannot broadcast", "",
     "The mask or the values here do not broadcast to the pointers' shape. Check which index "
     "gets `[:, None]`, and which axis was reduced."),
    (r"invalid axis (-?\d+)", "",
     "This tile has no axis {0}. Axes count from 0, and they are the tile's own, not the "
     "tensor's."),
    (r"Expected dtype \['fp32', 'fp64'\] but got (\w+)", "",
     "This function takes only float32 or float64, and gets {0}. Cast first, with "
     "`.to(tl.float32)`."),
    (r"equal ranks|both 2D", "",
     "`tl.dot` multiplies two matrices. For a vector, multiply element by element and use "
     "`tl.sum`."),
    (r"equal reduction dimensions|not compatible for matmul", "",
     "`tl.dot(a, b)` needs as many columns in a as b has rows. One of them may need "
     "`tl.trans`."),
    (r"same dtype\. Got (\w+) and (\w+)", "",
     "Both operands of `tl.dot` need one dtype, and here they are {0} and {1}. Cast one with "
     "`.to(...)`."),
    (r"Input shapes should have", "",
     "The axis that `tl.dot` sums over must have at least 16 elements. Take larger tiles, "
     "and mask."),
    (r"^$", r"tl\.dot\(",
     "The accumulator of `tl.dot` must be float32, and have the product's shape."),
    (r"^$", r"static_assert", "The condition of this `tl.static_assert` is false."),
    (r"^$", r"tl\.rand", "The seed of a random number must be an integer."),
    (r"op .*(mask|operand #\d must be 1-bit)", r"tl\.(load|store)\(",
     "The mask must be a comparison, such as `offsets < n`, with the pointers' shape. Check "
     "the order of the arguments."),
    (r"atomic_rmw' op", "",
     "The pointers and the values of an atomic need one shape. Reduce the tile first, or add "
     "offsets to the pointer."),
)  # fmt: skip


def in_plain_words(reason: str, line: str) -> str:
    reason = _unwrapped(reason)
    for in_reason, in_line, sentence in _REFUSALS:
        if said := re.search(in_reason, reason):
            groups = [_readable(group) for group in said.groups() if group]
            if seen := re.search(in_line.replace("{0}", re.escape("".join(groups[:1]))), line):
                return sentence.format(*groups, *seen.groups())
    return reason[:1000] or "It gives no reason."


def _unwrapped(reason: str) -> str:
    """`ValueError('text')` and `ValueError: text` are both `text`."""
    if wrapped := re.fullmatch(r"\w*Error\w*\((.*)\)", reason.strip(), re.DOTALL):
        with contextlib.suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(wrapped[1] or "''"))
    return re.sub(r"^\w*Error\w*:", "", reason).strip()


def _readable(text: str) -> str:
    """`<['8', '16'], fp32>` is `a tile of 8 × 16 fp32`."""
    sides = re.findall(r"(?<!\w)\d+", text)
    if tile := re.fullmatch(r"<\[.*\], (\S+)>", text):
        return f"a tile of {' × '.join(sides)} {tile[1]}"
    return f"({', '.join(sides)})" if text.startswith("[") else text
