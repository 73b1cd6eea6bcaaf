"""Atomics and padded loads that the interpreter lacks or gets wrong. `Memory` checks them."""

from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from autograder.emulator import atomics
from autograder.emulator.casts import Unsupported, pack


class Accesses(InterpreterBuilder):
    def create_atomic_rmw(self, op: Any, ptr: Any, val: Any, mask: Any, *order: Any) -> Any:
        if op == ir.ATOMIC_OP.XCHG:
            return atomics.exchange(ptr, val, mask.data)
        if op == ir.ATOMIC_OP.FADD and atomics.needs_own_add(ptr, val, mask.data):
            return atomics.add(ptr, val, mask.data)
        return super().create_atomic_rmw(op, ptr, val, mask, *order)

    def create_atomic_cas(self, ptr: Any, cmp: Any, val: Any, *order: Any) -> Any:
        return atomics.compare_and_swap(ptr, cmp, val)

    def create_atomic_store(self, ptr: Any, val: Any, mask: Any, *order: Any) -> None:
        self.create_atomic_rmw(ir.ATOMIC_OP.XCHG, ptr, val, mask, *order)

    def create_atomic_poll(self, ptr: Any, expected: Any, *rest: Any) -> TensorHandle:
        matched = self.create_icmpEQ(self.create_load(ptr, None, True), expected)
        if not matched:  # programs run one at a time here, so it would wait for ever
            raise Unsupported("waiting for a later program")
        return matched

    def create_descriptor_load(self, descriptor: Any, offsets: Any, *hints: Any) -> TensorHandle:
        if getattr(descriptor, "round_f32_to_tf32", False):
            raise Unsupported("a descriptor that rounds to TF32")
        pointers, mask = descriptor.materialize_pointers(offsets)
        return self._padded_load(pointers, mask, descriptor.padding, volatile=False)

    def create_tensor_pointer_load(self, block: Any, axes: Any, padding: Any, *hints: Any) -> Any:
        pointers, mask = block.materialize_pointers(axes)
        return self._padded_load(pointers, mask, padding, volatile=hints[-1])

    def create_descriptor_reduce(self, kind: Any, descriptor: Any, tile: Any, offsets: Any) -> None:
        dtype, name = descriptor.base.dtype.element_ty, kind.name
        if name == "ADD" and dtype.is_floating():
            name = "FADD"
        elif name in ("MIN", "MAX") and dtype.is_floating():
            raise Unsupported("a descriptor's atomic minimum or maximum of floats")
        elif name in ("MIN", "MAX") and dtype.is_int_unsigned():
            name = f"U{name}"
        pointers, mask = descriptor.materialize_pointers(offsets)
        order = ir.MEM_SEMANTIC.RELAXED, ir.MEM_SYNC_SCOPE.GPU
        self.create_atomic_rmw(getattr(ir.ATOMIC_OP, name), pointers, tile, _mask(mask), *order)

    def _padded_load(self, pointers: Any, mask: Any, padding: Any, volatile: bool) -> Any:
        fill = np.array([np.nan if padding == ir.PADDING_OPTION.PAD_NAN else 0], np.float32)
        other = None if padding is None else pack(fill, pointers.get_element_ty())
        return self.create_masked_load(pointers, _mask(mask), other, volatile)


def _mask(mask: Any) -> TensorHandle:
    """Some versions of Triton give a bare array."""
    return mask if isinstance(mask, TensorHandle) else TensorHandle(mask, tl.int1)
