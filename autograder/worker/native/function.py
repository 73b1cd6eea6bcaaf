"""A C function that takes pointers and numbers, called as one that takes and returns tensors."""

import ctypes
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from autograder.course.cuda import Convention
from autograder.emulator.findings import Finding
from autograder.emulator.journal import Journal
from autograder.worker.native.build import Refused, build

# By the letters of support.cuh: a type's name, its ctypes type, and the dtypes that it holds.
_TYPES: dict[str, tuple[str, Any, tuple[torch.dtype, ...]]] = {
    "?": ("bool", ctypes.c_bool, ()),
    "b": ("int8_t", ctypes.c_int8, ()),
    "B": ("uint8_t", ctypes.c_uint8, ()),
    "h": ("short", ctypes.c_int16, ()),
    "H": ("uint16_t", ctypes.c_uint16, ()),
    "i": ("int", ctypes.c_int32, (torch.int32,)),
    "I": ("unsigned", ctypes.c_uint32, (torch.int32,)),
    "q": ("int64_t", ctypes.c_int64, (torch.int64,)),
    "Q": ("uint64_t", ctypes.c_uint64, (torch.int64,)),
    "f": ("float", ctypes.c_float, (torch.float32,)),
    "d": ("double", ctypes.c_double, (torch.float64,)),
}
# The numbers of CUDA's errors that are not the code's fault.
_OUT_OF_MEMORY = 2
_WRONG_TOOLKIT = {35, 36, 209, 222, 803}


@dataclass(frozen=True)
class Arguments:
    """Of the C function."""

    tensors: list[tuple[str, torch.Tensor | None]]  # the inputs, then the outputs
    scalars: list[Any]  # as ctypes values
    outputs: list[torch.Tensor]

    @property
    def result(self) -> Any:
        return self.outputs[0] if len(self.outputs) == 1 else tuple(self.outputs) or None


class Function:
    """Raises Refused if the file does not build."""

    def __init__(self, journal: Journal, file: str, name: str, convention: Convention) -> None:
        self._journal = journal
        self._convention = convention
        self.built = build(journal, file, name, with_signature=convention.declared)
        library = self.built.library
        library.autograder_error_text.restype = ctypes.c_char_p
        self._signature: list[int] | None = None
        if convention.declared:
            library.autograder_signature.restype = ctypes.POINTER(ctypes.c_int)
            self._signature = list(itertools.takewhile(bool, library.autograder_signature()))

    def __call__(self, *args: Any) -> Any:
        """As it is timed: no checks of memory, and no waiting for the GPU."""
        arguments = self.arguments(args)
        given = [tensor for _, tensor in arguments.tensors]
        packed = [None if tensor is None else tensor.contiguous() for tensor in given]
        self.run(packed, arguments.scalars)
        for (name, tensor), copy in zip(arguments.tensors, packed, strict=True):
            if tensor is not None and copy is not tensor and name in self._convention.writes:
                tensor.copy_(copy)  # type: ignore[arg-type]
        return arguments.result

    def arguments(self, args: Sequence[Any], device: str = "cuda") -> Arguments:
        """Allocates the outputs. Raises Refused if the signature does not suit the arguments."""
        passed = self._convention.bind(args)
        outputs = {
            each.name: torch.empty(each.shape, dtype=getattr(torch, each.dtype), device=device)
            for each in passed.outputs
        }
        tensors = [*passed.inputs.items(), *outputs.items()]
        if self._signature is None:
            scalars = [ctypes.c_int(int(value)) for _, value in passed.scalars]
            return Arguments(tensors, scalars, [*outputs.values()])
        if len(self._signature) != len(tensors) + len(passed.scalars):
            names = [name for name, _ in (*tensors, *passed.scalars)]
            raise self._mismatch(
                f"has {len(self._signature)} parameters, and is passed {len(names)}: "
                + ", ".join(names)
            )
        for code, (name, tensor) in zip(self._signature, tensors, strict=False):
            self._check_pointer(code, name, tensor)
        pairs = zip(self._signature[len(tensors) :], passed.scalars, strict=True)
        scalars = [self._scalar(code, *scalar) for code, scalar in pairs]
        return Arguments(tensors, scalars, [*outputs.values()])

    def run(self, tensors: Iterable[torch.Tensor | None], scalars: Sequence[Any]) -> None:
        """An error of CUDA's is only a clue, since right code may ignore one."""
        library = self.built.library
        pointers = [ctypes.c_void_p(None if each is None else each.data_ptr()) for each in tensors]
        getattr(library, self.built.function)(*pointers, *scalars)
        if not (error := library.autograder_last_error()):
            return
        text = library.autograder_error_text(error).decode()
        if error in _WRONG_TOOLKIT:
            raise Refused(Finding("no_compiler", f"This nvcc does not suit the GPU: {text}."))
        if error == _OUT_OF_MEMORY:
            raise Refused(Finding("too_large", "The GPU has too little free memory for this case."))
        message = f"A launch, or another call of CUDA's, failed: {text}."
        self._journal.clues["cuda_error"] = Finding("cuda_error", message, *self.built.place)

    def _check_pointer(self, code: int, name: str, tensor: torch.Tensor | None) -> None:
        """A pointer to a narrow type, to a vector or to void may stand for any tensor."""
        if code > 0:
            raise self._mismatch(f"takes no pointer where it is passed the tensor `{name}`")
        element, _, dtypes = _TYPES.get(chr(-code), ("", None, ()))
        if tensor is not None and dtypes and tensor.dtype not in dtypes:
            raise self._mismatch(f"takes {element}* where it is passed `{name}`, of {tensor.dtype}")

    def _scalar(self, code: int, text: str, value: float) -> Any:
        if code < 0 or chr(code) not in _TYPES:
            raise self._mismatch(f"takes no number where it is passed `{text}`")
        name, kind, _ = _TYPES[chr(code)]
        if chr(code) not in "fd" and (isinstance(value, float) or kind(value).value != value):
            raise self._mismatch(f"takes {name} where it is passed `{text}`, which is {value}")
        return kind(value)

    def _mismatch(self, words: str) -> Refused:
        return Refused(Finding("signature", f"{self.built.function} {words}.", *self.built.place))
