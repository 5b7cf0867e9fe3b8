"""Numba kernels: compiled at their first use, kept on disk, and run without the GIL."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir
from numba.core import event, types
from numba.extending import intrinsic

from mmkit.i18n import msg
from mmkit.progress import Progress, Step

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

# The decorator for a function that only kernels call. Such a function must stand in the same file as its
# callers, because Numba notices a change only in the file of the kernel itself.
helper: Any = numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)

Array = Any  # a NumPy array, as a kernel sees it


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor for array[index] before it is needed. Any index is harmless, also one out of range."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        # The three numbers ask for a read, into the nearest cache, of data and not of code.
        builder.call(function, [address, *map(number, (0, 3, 1))])

    return types.void(array, types.int64), generate


def _eight_bytes(_: Any, array: Any, index: Any) -> Any:
    """array[index : index + 8] of an array of bytes as one number, with the first byte lowest."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        number = builder.load(address, align=1)
        return number if sys.byteorder == "little" else builder.bswap(number)

    return types.int64(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)
eight_bytes: Any = intrinsic(_eight_bytes)


class Kernel:
    """A function with one signature. After `load`, `run` is its machine code."""

    run: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        self._function, self._signature = function, signature

    def load(self) -> None:
        if hasattr(self, "run"):
            return
        try:
            self.run = numba.njit(self._signature, cache=True, **_OPTIONS)(self._function)
        except Exception:
            # The cache is damaged or cannot be written. Recompiling a function that has no signature yet
            # only empties its cache. A fault of the kernel itself is raised again by the last line.
            with suppress(OSError, RuntimeError):
                numba.njit(cache=True, **_OPTIONS)(self._function).recompile()
            self.run = numba.njit(self._signature, **_OPTIONS)(self._function)


def kernel(signature: str) -> Callable[[Callable[..., Any]], Kernel]:
    return lambda function: Kernel(function, signature)


class _Cancelled(BaseException):
    """Carries the progress callback's exception through the compiler, which would rewrite it."""


class _Announcer(event.Listener):
    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def on_start(self, _: event.Event) -> None:
        try:
            self._progress(Step(msg("engine.compiling")))
        except Exception as error:
            raise _Cancelled(error) from None

    def on_end(self, _: event.Event) -> None:
        """Only starts are reported."""


def load(*kernels: Kernel, progress: Progress) -> None:
    """Make the kernels ready. `progress` hears of it only if one has to be compiled."""
    try:
        with event.install_listener("numba:run_pass", _Announcer(progress)):
            for each in kernels:
                each.load()
    except _Cancelled as cancelled:
        raise cancelled.args[0] from None
