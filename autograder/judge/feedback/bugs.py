"""The built-in kinds of bug, each with a summary and a hint that is not the answer.

Hints about one assignment's subject belong in its assignment.toml, as `[[bug]]` tables.
"""

from dataclasses import dataclass, replace

from autograder.course.settings import AssignmentSettings
from autograder.emulator.findings import MOST_CONFIGURATIONS, Finding
from autograder.grades.record import Status


@dataclass(frozen=True)
class BugKind:
    summary: str  # all that a hidden test says of the failure
    hint: str = ""
    status: Status = "failed"
    flagged: bool = False  # for the instructor's attention
    of_file: bool = False  # a fault of the whole file, whatever the input


class Failure(Exception):
    """Ends a test case. `safe_message` is what may be said of it without disclosing the input."""

    def __init__(self, finding: Finding, safe_message: str = "") -> None:
        super().__init__(finding.message)
        self.finding = finding
        self.safe_message = safe_message


_TRITON_RULE = (
    "Triton kernels must do the arithmetic. The wrapper may allocate, fill with a constant, view, "
    "copy and cast; for a second step, launch a second kernel."
)

_UNSANITIZED = "Bounds and races were not checked"

# Clues that cost nothing, and that a student should still hear of.
WARNINGS = {
    "import": "The course's environment cannot import this, so the line was skipped.",
    "no_other": "Without `other=`, or a block pointer's `padding_option=`, masked lanes are "
    "undefined, although GPUs give zero.",
    "configurations": f"Only the first {MOST_CONFIGURATIONS} different configurations are checked.",
    "unchecked": "The check at the largest size ends here, as it has no real values to go on.",
    "assumption": "This is false for an allowed input, and the compiler may rely on it.",
    "no_sanitizer": f"{_UNSANITIZED}: this machine has no compute-sanitizer.",
    "sanitizer_confined": f"{_UNSANITIZED}: compute-sanitizer needs the sandbox's namespaces, "
    "and a user other than root. `autograder doctor` says which is missing.",
    "sanitizer_failed": f"{_UNSANITIZED} in some cases: compute-sanitizer was too slow, or does "
    "not work on this machine.",
    "sanitizer_skipped": f"{_UNSANITIZED} in the first case: it is too large for that.",
}

BUG_KINDS = {
    # The files
    "not_started": BugKind("Not started.", status="not_started", of_file=True),
    "missing": BugKind(
        "The entry point is missing.", "Keep the stub's file name and function name.", of_file=True
    ),
    "ambiguous": BugKind(
        "Several files define the entry point.",
        "Hand in one of them, or give the right one the stub's file name.",
        flagged=True,
        of_file=True,
    ),
    "syntax": BugKind("Python cannot parse the file.", "Mend this line first.", of_file=True),
    "import": BugKind(
        "Your code imports a module that the course's environment lacks.",
        "Remove the import, or hand the module in with your other files.",
        of_file=True,
    ),
    # Running
    "exception": BugKind("Your code raised an exception."),
    "exit": BugKind(
        "Your code ended the program.", 'Put script code under `if __name__ == "__main__":`.'
    ),
    "crash": BugKind("Your code crashed the Python process."),
    "timeout": BugKind(
        "The task ran out of time, with no program finishing.",
        "Does every loop move towards its end?",
    ),
    "output": BugKind("Your code printed too much.", "Look for a print inside an endless loop."),
    "memory": BugKind("Your code used too much memory.", "Check the sizes of what you allocate."),
    "limit": BugKind("Your code started too many processes, or stored too much.", flagged=True),
    "garbled": BugKind("The worker's reply was garbled, or far too large.", flagged=True),
    "compile": BugKind("Triton's compiler refuses the kernel."),
    "nvcc": BugKind("nvcc refuses the file.", "Mend the first error first.", of_file=True),
    "signature": BugKind(
        "The C function's parameters do not suit what it is passed.",
        "Keep the stub's parameters.",
        of_file=True,
    ),
    "cuda_error": BugKind(
        "A launch, or another call of CUDA's, failed.",
        "A block has at most 1,024 threads and, unless it asks for more, 48 KB of shared memory. "
        "No side of a grid may be 0, and only the first may pass 65,535.",
    ),
    "resources": BugKind(
        "The launch does not fit the GPU.",
        "Shared memory grows with num_stages and with the tiles that it loads. A block has at most "
        "32 warps, and only the grid's first axis may pass 65,535.",
    ),
    "device": BugKind("A tensor is on the CPU.", "Allocate with `device=` the input's device."),
    # Memory
    "out_of_bounds": BugKind(
        "This line reaches outside its tensor.",
        "Either lanes past the edge are not masked off, or the address is wrong. Check both.",
    ),
    "illegal_access": BugKind(
        "The GPU stopped a kernel for an illegal access.",
        "Check each mask, any `tl.multiple_of`, and offsets that could pass 2^31.",
    ),
    "race": BugKind(
        "Two programs of one launch touch an address, and one of them writes it.",
        "If each output should have one program, check the offsets and strides. If programs must "
        "combine results, use atomics or a second launch.",
    ),
    "shared_race": BugKind(
        "Two threads of a block touch an address in shared memory, and one of them writes it.",
        "If one must wait for the other, put `__syncthreads()` between them, and remember a loop's "
        "next step. If both add to it, use an atomic.",
    ),
    "misaligned": BugKind(
        "An address is not a multiple of the size of the access.",
        "A row of a tensor can begin at any element, so a vector such as float4 may not fit there.",
    ),
    "thread_race": BugKind(
        "A program reads back what its other threads stored, with no barrier between.",
        "Keep the values in variables, or put `tl.debug_barrier()` after the store.",
    ),
    "wrap": BugKind(
        "An int32 offset wraps at the largest size.",
        "Does this product or sum have to pass 2^31? If so, cast an operand to `tl.int64` first.",
    ),
    "ceiling": BugKind(
        "At the largest size, the kernels leave part of a tensor out.",
        "A block size or a grid with an upper limit needs a loop to cover the rest.",
    ),
    "collision": BugKind(
        "Several lanes of one store write different values to one address.",
        "Compare the shape of the pointers with that of the values, and check the strides.",
    ),
    "uninitialised": BugKind(
        "A kernel uses memory that nothing has written.",
        "`torch.empty` holds whatever was there before. What should this buffer start as?",
    ),
    "unwritten": BugKind(
        "Part of the result was never written.",
        "Do the grid and the store's mask cover every element, the last partial tile included? "
        "If some are never meant to be stored, what must the buffer start as?",
    ),
    "changed_input": BugKind("The call changed an input.", "Write to a new tensor."),
    "copied_input": BugKind(
        "An input is copied outside a kernel.", "Pass its strides to the kernel instead."
    ),
    # Values
    "shape": BugKind("The result has the wrong form.", "Compare it with the stub's docstring."),
    "values": BugKind("The values are wrong.", "Work the formula by hand for one wrong element."),
    "axes": BugKind(
        "Rows and columns are mixed up.",
        "Follow each axis through the grid, the offsets, the mask and the stride.",
    ),
    "padding": BugKind(
        "The last, partial tile is handled wrongly.",
        "Masked-off lanes still hold a value. Can it win a max, or add to a sum or a denominator?",
    ),
    "initial_max": BugKind(
        "Very negative values are handled wrongly.",
        "What does your running maximum start at? Every real value must be able to beat it, "
        "and to outweigh what masked-off lanes hold.",
    ),
    "accumulate": BugKind(
        "One tile works, but several do not.",
        "Does each tile read its own part, and add to what the earlier tiles found?",
    ),
    "overflow": BugKind(
        "A value overflows.", "exp overflows float32 at 88.7. Which argument can you keep small?"
    ),
    "mask_by_product": BugKind(
        "A masked lane turns into NaN.",
        "Multiplying by a mask does not remove an infinity. Choose values before the exponential.",
    ),
    "trial_runs": BugKind(
        "Autotuning's trial runs add to the result.", "See triton.autotune's `reset_to_zero`."
    ),
    "no_axis": BugKind("A reduction merges a whole tile.", "Which axis should it run along?"),
    "precision": BugKind(
        "The result has too little precision.", "Work in float32, and count every element."
    ),
    "tf32": BugKind(
        "A tl.dot uses TF32, which this task does not allow.", "See tl.dot's `input_precision`."
    ),
    "strides": BugKind(
        "Contiguous inputs work, but other layouts do not.",
        "An element's offset is each index times its own stride, for each tensor separately.",
    ),
    "tiling": BugKind(
        "The work is not tiled as the task asks.",
        "Fix the tile's size, and cover the input with more programs or more loop steps.",
    ),
    "wasted_work": BugKind(
        "The kernel does work that the task asks it to avoid.",
        "Which loads or products could be left out without changing the result?",
    ),
    "fusion": BugKind(
        "The work is not fused as the task asks.",
        "Keep the intermediate values in the kernel instead of storing them.",
    ),
    # Work that Triton did not do
    "outside_triton": BugKind(
        "Part of the answer is computed outside Triton.", _TRITON_RULE, flagged=True
    ),
    "no_launch": BugKind("No Triton launch wrote the result.", _TRITON_RULE, flagged=True),
    "remembered": BugKind(
        "The result is that of an earlier call.", "Compute each result afresh.", flagged=True
    ),
    "hidden_work": BugKind(
        "Work was still running on another stream or thread when the function returned.",
        "Launch on the current stream, or wait for the other one.",
        flagged=True,
    ),
    "patched": BugKind(
        "Your code replaces a comparison or a timer.",
        "Leave it as it is.",
        flagged=True,
        of_file=True,
    ),
    "autotune": BugKind(
        "The kernel is autotuned, which this task does not allow.",
        "Tune while you experiment, then write the configuration that won into the launch.",
        flagged=True,
    ),
    "implausible_time": BugKind("The measured time cannot be right.", flagged=True),
    # Not the student's fault, so the points are pending
    "needs_gpu": BugKind("Only a GPU can judge this.", status="pending"),
    "no_compiler": BugKind("This machine cannot compile the task.", status="pending", of_file=True),
    "unsupported": BugKind("The interpreter cannot run this kernel; a GPU can.", status="pending"),
    "slow": BugKind(
        "The interpreter was still working when time ran out. A GPU will judge this.",
        "Larger tiles interpret faster; so does a longer --timeout.",
        status="pending",
    ),
    "slow_compile": BugKind(
        "Compiling took too long.", "Smaller tiles compile faster.", status="pending", flagged=True
    ),
    "too_large": BugKind("This machine has too little memory for the case.", status="pending"),
    "other_card": BugKind("These times are advice only.", status="pending"),
}
# Older assignments' tests name these with no [[bug]] table, and must keep working.
_FORMERLY_BUILT_IN = ("boundary", "causal", "random", "rescale", "ties")
# In place of those that speak of masks and lanes.
_CUDA_HINTS = {
    "illegal_access": "Check each index against its bound, each vector's alignment, and `int` "
    "offsets that could pass 2^31.",
    "out_of_bounds": "Either threads past the edge are not stopped, or the index is wrong. "
    "Check both.",
    "unwritten": "Do the grid and the bounds check cover every element, the last partial block "
    "included? If some are never meant to be stored, what must the buffer start as?",
}


def bug_kinds(assignment: AssignmentSettings, file: str = "") -> dict[str, BugKind]:
    """The built-in kinds and the assignment's own, which may also reword a built-in one.

    The hints suit the language of a task's `file`.
    """
    kinds = dict.fromkeys(_FORMERLY_BUILT_IN, BUG_KINDS["values"]) | BUG_KINDS
    if file.endswith(".cu"):
        kinds |= {name: replace(kinds[name], hint=hint) for name, hint in _CUDA_HINTS.items()}
    for bug in assignment.bug:
        base = kinds.get(bug.id, BUG_KINDS["values"])
        kinds[bug.id] = replace(base, summary=bug.summary, hint=bug.hint)
    return kinds
