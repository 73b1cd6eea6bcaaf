"""Did Triton do the work? Follows each buffer from the inputs, through launches, to the result.

Torch's operators are watched as they run. NumPy and other threads are not, but a checksum shows
what they change. A buffer computed outside Triton is harmless until it is returned or a kernel
reads it, so one that reaches a launch is first overwritten with poison: a kernel that only writes
it still passes, and a kernel that reads it gets the wrong answer, which the clue then explains.
"""

import contextlib
import gc
import math
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._library.custom_ops import OPDEFS, CustomOpDef
from torch._ops import OpOverloadPacket
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from autograder.emulator.findings import Finding
from autograder.emulator.journal import package_of
from autograder.emulator.poison import EMPTY_OPERATORS, PoisonAllocations, poison
from autograder.emulator.tensors import copy_with_layout, raw, tensors_in, unobserved
from autograder.sandbox.protocol import UPSTREAM, Job
from autograder.worker.call_journal import CallJournal
from autograder.worker.operators import operator_name

_FILLS = {"zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full", "full"}
_FILLS |= {"rand_like", "randn_like", "randint_like", "fill_", "zero_", "scalar_tensor"}
_COPIES = {"clone", "_to_copy", "copy_", "copy", "cat", "stack", "constant_pad_nd", "repeat"}
_COPIES |= {f"{way}_pad{axes}d" for way in ("replication", "reflection") for axes in (1, 2, 3)}
_VIEWS = {"_unsafe_view", "set_", "record_stream", "is_pinned", "_pin_memory", "resize_"}
_EXPORTS = {"numpy", "tolist", "__array__", "__dlpack__", "data_ptr", "untyped_storage", "storage"}


@dataclass
class Buffer:
    checksum: int
    name: str = ""  # of an input
    derived: bool = False  # from this call's inputs
    launched: bool = False  # it, or what it was copied from, was given to a kernel
    taint: Finding | None = None
    call: int = 0


def look_inside_custom_operators() -> None:
    """Torch runs their bodies where no mode can see them, so call those directly from now on."""
    dispatch = OpOverloadPacket.__call__

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return self._init_fn(*args, **kwargs)

    def call_by_name(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        custom = OPDEFS.get(self._qualified_op_name)
        return custom(*args, **kwargs) if custom else dispatch(self, *args, **kwargs)

    CustomOpDef.__call__ = call  # type: ignore[method-assign]
    OpOverloadPacket.__call__ = call_by_name  # type: ignore[method-assign]


class Provenance:
    def __init__(self, journal: CallJournal, job: Job) -> None:
        self.call = self._calls = 0
        self.allocations: list[weakref.ref[torch.UntypedStorage]] = []
        self._journal = journal
        self._job = job
        self._allowed = {operator_name(name) for name in job.torch_ops}
        self._inside_allowed = False  # torch may run it as other operators
        self._thorough = True
        self._inputs: list[tuple[torch.Tensor, str, int]] = []
        self._exported = False  # data has left torch's sight during this call
        self._scalars: dict[float, Finding] = {}  # computed by torch, and read into Python
        self.active = False
        self.in_trial = False  # of autotuning, whose `restore_value` copies inputs

    @contextlib.contextmanager
    def watching(
        self, inputs: dict[str, Any], *, thorough: bool, resumes: int = 0
    ) -> Iterator[None]:
        """Without `thorough`, nothing is summed or poisoned, so huge buffers cost nothing."""
        self._calls += 1
        self.call = resumes or self._calls
        self._thorough, self._exported, self._scalars, self._inputs = thorough, False, {}, []
        for name, value in inputs.items():
            for tensor in tensors_in(value):
                if name == UPSTREAM or not resumes:  # a gradient may be passed on as it is
                    self._record(tensor, name=name, derived=True, launched=name == UPSTREAM)
                self._inputs.append((tensor, name, self._unwritable_checksum(tensor, name)))
        self.active = True
        try:
            fresh = PoisonAllocations() if thorough else contextlib.nullcontext()
            with fresh, _Functions(self._on_function), _Operators(self._on_operator):
                yield
        finally:
            self.active = False

    def input_name(self, tensor: torch.Tensor) -> str:
        buffer = _buffer_of(tensor)
        return buffer.name if buffer and self.active and buffer.call == self.call else ""

    @contextlib.contextmanager
    def launch(self, tensors: Sequence[torch.Tensor], scalars: Sequence[Any]) -> Iterator[None]:
        if not self.active:
            yield
            return
        for scalar in scalars:
            if isinstance(scalar, float) and scalar in self._scalars:
                self._journal.fail(self._scalars[scalar])
        derived = False
        for tensor in tensors:
            buffer = self._inspect(tensor)
            derived |= buffer.derived
            if buffer.taint and self._thorough:
                self._journal.clues.setdefault("outside_triton", buffer.taint)
                poison(tensor)
        try:
            yield
        finally:
            for tensor in tensors:
                self._record(tensor, name=self.input_name(tensor), derived=derived, launched=True)

    def check(self, result: Any) -> None:
        """After the call: the result must be what launches wrote, and the inputs untouched."""
        for tensor in tensors_in(result):
            buffer = self._inspect(tensor)
            if buffer.taint:
                self._journal.fail(buffer.taint)
            elif not buffer.launched:
                message = "The tensor that was returned is not one that a Triton launch wrote."
                self._journal.fail(Finding("no_launch", message))
            elif not buffer.derived:
                message = "The launches that wrote the result were given none of the inputs."
                self._journal.fail(Finding("outside_triton", message))
        for tensor, name, checksum in self._inputs:
            if self._unwritable_checksum(tensor, name) != checksum:
                beside = "memory that lies between or around the elements of "
                message = f"The call changed {beside * (name in self._job.writes)}its input {name}."
                self._journal.fail(Finding("changed_input", message))
            elif name in self._job.writes and (taint := self._inspect(tensor).taint):
                self._journal.fail(taint)

    def kept_bytes(self, result: Any) -> int:
        """Of what this call has allocated and still holds, apart from its result."""
        gc.collect()
        with unobserved():
            returned = [tensor.untyped_storage() for tensor in tensors_in(result)]
        alive = {id(each): each for reference in self.allocations if (each := reference())}
        return sum(each.nbytes() for each in alive.values() if not any(each is r for r in returned))

    def _unwritable_checksum(self, tensor: torch.Tensor, name: str) -> int:
        if name in self._job.writes and self._thorough:
            tensor = copy_with_layout(tensor.detach(), str(tensor.device)).zero_()
        return self._checksum(tensor)

    def _on_function(self, func: Any, caller: str, call: Callable[[], Any]) -> Any:
        name, outer = getattr(func, "__name__", ""), self._inside_allowed
        self._exported |= name in _EXPORTS and caller != "triton"
        self._inside_allowed = outer or operator_name(name) in self._allowed
        try:
            return call()
        finally:
            self._inside_allowed = outer

    def _on_operator(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        if func.is_view or torch.Tag.inplace_view in func.tags or name in _VIEWS:
            return func(*args, **kwargs)
        given = [tensor for tensor in tensors_in((args, kwargs)) if _has_bytes(tensor)]
        with unobserved():
            before = {id(tensor): self._inspect(tensor) for tensor in given}
        result = func(*args, **kwargs)
        with unobserved():
            if name == "mul" and isinstance(args[1], int | float) and args[1] == 0:
                name = "zeros_like"  # `x * 0`, as people spell it
            overwrites = name in EMPTY_OPERATORS or name in _FILLS or name == "copy_"
            read = [t for t in given if not (overwrites and t is args[0])]
            sources = [before[id(tensor)] for tensor in read]
            taint = self._taint(name, sources, [*args, *kwargs.values()])
            if name == "_local_scalar_dense" and sources and sources[0].derived:
                self._exported = True
                if taint and isinstance(result, float) and not _is_plain(result):
                    self._scalars[result] = taint
            for tensor in filter(_has_bytes, tensors_in(result)):
                self._note_result(tensor, sources, taint, before.get(id(tensor)))
        return result

    def _taint(self, name: str, sources: list[Buffer], args: list[Any]) -> Finding | None:
        inherited = [source.taint for source in sources]
        inherited += [self._scalars.get(arg) for arg in args if isinstance(arg, float)]
        if any(inherited):
            return next(filter(None, inherited))
        if (
            name in _COPIES
            and not (self._job.copies or self.in_trial)
            and any(s.name not in ("", UPSTREAM) for s in sources)
        ):
            return self._journal.finding("copied_input", "The input is copied outside a kernel.")
        allowed = name in _COPIES or name in _FILLS or name == "_local_scalar_dense"
        allowed |= self._inside_allowed or operator_name(name) in self._allowed
        if allowed or not any(source.derived for source in sources):
            return None
        message = f"torch's `{name}` computes from the inputs, and the answer depends on it."
        return self._journal.finding("outside_triton", message)

    def _note_result(
        self,
        tensor: torch.Tensor,
        sources: list[Buffer],
        taint: Finding | None,
        previous: Buffer | None,
    ) -> None:
        if previous is None:
            self._journal.buffers.append(tensor.numel())
            self.allocations.append(weakref.ref(tensor.untyped_storage()))
        elif tensor.numel() * tensor.element_size() < tensor.untyped_storage().nbytes():
            if self._exported and not any(source.derived for source in sources):
                taint = taint or self._foreign(tensor, uniform_allowed=False)
            sources, taint = [*sources, previous], taint or previous.taint  # the rest of it stays
        self._record(
            tensor,
            name=previous.name if previous and previous.name in self._job.writes else "",
            derived=any(source.derived for source in sources),
            launched=any(source.launched for source in sources),
            taint=taint,
        )

    def _inspect(self, tensor: torch.Tensor) -> Buffer:
        """The buffer's history, brought up to date with what happened out of torch's sight."""
        buffer = _buffer_of(tensor)
        if buffer is None:
            unseen = self._exported or threading.active_count() > 1
            return self._record(tensor, taint=self._foreign(tensor) if unseen else None)
        if buffer.checksum != self._checksum(tensor):
            message = "A buffer was changed outside torch and Triton: by NumPy, or another thread."
            taint = self._journal.finding("outside_triton", message)
            return self._record(tensor, derived=True, taint=taint)
        if buffer.call != self.call:  # kept from an earlier call
            return self._record(tensor, taint=buffer.taint)
        return buffer

    def _foreign(self, tensor: torch.Tensor, uniform_allowed: bool = True) -> Finding | None:
        """Data from Python, after the inputs went there, is taken for computed unless constant."""
        if not tensor.numel():
            return None
        first = tensor.detach().flatten()[0].double()
        if bool((tensor.double() == first).all()):
            value = float(first)
            if _is_plain(value) or (uniform_allowed and value not in self._scalars):
                return None
        message = "Data from NumPy, Python or another thread goes into the answer."
        return self._journal.finding("outside_triton", message)

    def _record(self, tensor: torch.Tensor, **facts: Any) -> Buffer:
        buffer = Buffer(self._checksum(tensor), call=self.call, **facts)
        tensor.untyped_storage()._provenance = buffer  # type: ignore[attr-defined]
        return buffer

    def _checksum(self, tensor: torch.Tensor) -> int:
        if not self._thorough:
            return 0
        content = raw(tensor)
        if content.device.type == "cpu":
            return zlib.crc32(content.numpy().data)
        whole = len(content) // 8 * 8
        return int(content[:whole].view(torch.int64).sum() + content[whole:].sum())


def _buffer_of(tensor: torch.Tensor) -> Buffer | None:
    return getattr(tensor.untyped_storage(), "_provenance", None)


def _has_bytes(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not tensor.is_meta


def _is_plain(value: float) -> bool:
    return value in (0, 1, -1) or abs(value) > 1e29 or math.isnan(value)


class _Operators(TorchDispatchMode):
    def __init__(self, handler: Callable[..., Any]) -> None:
        super().__init__()
        self._handler = handler

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handler(func, args, kwargs or {})


class _Functions(TorchFunctionMode):
    def __init__(self, handler: Callable[..., Any]) -> None:
        super().__init__()
        self._handler = handler

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        caller = package_of(sys._getframe(1))
        return self._handler(func, caller, lambda: func(*args, **(kwargs or {})))
