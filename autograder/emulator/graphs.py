"""CUDA graphs. A capture runs its work, writes it down and undoes it; a replay runs it again."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from autograder.emulator import streams
from autograder.emulator.placement import mark_of, on_host
from autograder.emulator.tensors import raw, tensor_behind, tensors_in, unobserved


class CUDAGraph:
    def __init__(self, keep_graph: bool = False) -> None:
        self.reset()

    def reset(self) -> None:
        self._steps: list[Callable[[], None]] = []

    def capture_begin(self, *args: Any, **kwargs: Any) -> None:
        self.reset()
        self._capture = contextlib.ExitStack()
        self._capture.enter_context(_Recorder(self._steps).capturing())

    def capture_end(self) -> None:
        self._capture.close()

    def replay(self) -> None:
        with torch.no_grad(), torch.autocast("cuda", enabled=False):
            for step in self._steps:
                step()

    def pool(self) -> tuple[int, int]:
        return 0, 0

    def instantiate(self) -> None:
        pass


@contextlib.contextmanager
def graph(cuda_graph: CUDAGraph, pool: Any = None, stream: Any = None, **unused: Any) -> Any:
    with stream or streams.Stream():
        cuda_graph.capture_begin()
        try:
            yield
        finally:
            cuda_graph.capture_end()


class _Recorder(TorchDispatchMode):
    def __init__(self, steps: list[Callable[[], None]]) -> None:
        super().__init__()
        self._steps = steps
        self._originals: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}  # by address
        self._in_operator = False  # a custom operator is one step, with its launches

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator imports torch._dynamo, which takes seconds

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        from autograder.emulator.compiler import Kernel  # which imports this module

        launcher = vars(Kernel)["run"]
        recording = property(lambda kernel: functools.partial(self._launch, launcher.fget(kernel)))
        Kernel.run, streams.Stream.capturing = recording, True  # type: ignore[assignment, method-assign]
        try:
            with self:
                yield
        finally:
            Kernel.run, streams.Stream.capturing = launcher, False  # type: ignore[method-assign]
            with unobserved():
                for tensor, original in self._originals.values():
                    if not on_host(tensor) and len(raw(tensor)) == len(original):
                        raw(tensor).copy_(original)

    def _launch(self, launch: Callable[..., None], *args: Any) -> None:
        if not self._in_operator:
            self._remember([tensor_behind(arg) for arg in args])
            self._steps.append(functools.partial(launch, *args))
        launch(*args)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is torch.ops.aten._local_scalar_dense.default and mark_of(args[0]) is False:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if func._schema.is_mutable:
            self._remember((args, kwargs))
        self._in_operator = True
        try:
            result = func(*args, **kwargs)
        finally:
            self._in_operator = False
        with unobserved():  # aliases, since the tensors themselves may yet change shape
            step = tree_map_only(torch.Tensor, lambda t: t.data, (args, kwargs, result))
        self._steps.append(functools.partial(_replay, func, *step))
        return result

    def _remember(self, value: Any) -> None:
        with unobserved():
            for tensor in tensors_in(value):
                if (address := tensor.untyped_storage().data_ptr()) not in self._originals:
                    self._originals[address] = tensor, raw(tensor).clone()


def _replay(func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
    outputs = list(tensors_in(result))
    if all(map(on_host, outputs or tensors_in(args))):
        return  # work on the host is not part of a graph
    if "device" in kwargs:
        kwargs = {**kwargs, "device": "cuda"}
    for output, fresh in zip(outputs, tensors_in(func(*args, **kwargs)), strict=True):
        with unobserved():
            if not output.is_set_to(fresh):
                output.copy_(fresh)
