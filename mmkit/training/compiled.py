"""Numba kernels: compiled at their first use, kept on disk, and run without the GIL."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.extending import intrinsic

from mmkit.i18n import msg
from mmkit.progress import Progress, Step

# Kernels allocate nothing, so they need no reference counts, which would cost more than their own work.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}

# For what only kernels call. It must stand in its callers' file, since Numba's cache watches that file alone.
helper: Any = numba.njit(**_HELPER_OPTIONS)


Array = Any  # a NumPy array, as a kernel sees it


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor for array[index] before it is needed. Any index is harmless, also one out of range."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep near, data

    return types.void(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)


class Kernel:
    """A function with one signature. After `load`, `run` is its machine code."""

    run: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        self._function, self._signature = function, signature

    def load(self) -> None:
        if hasattr(self, "run"):
            return
        dispatcher = numba.njit(**_OPTIONS)(self._function)
        # The cache lies beside the source or, if that is read-only, in the user's cache folder.
        with suppress(RuntimeError):  # neither can be written
            dispatcher.enable_caching()
        # `compile` would find the cached code too, but only after importing the whole compiler: a third of a
        # second, and a tenth of a small training. This way is private to Numba, so it may fail at no cost.
        with suppress(Exception):
            dispatcher.add_overload(dispatcher._cache._load_overload(self._signature, dispatcher.targetctx))
        try:
            dispatcher.compile(self._signature)
        except Exception:  # a damaged cache or a full disk; a fault of the code itself comes again below
            with suppress(OSError):
                dispatcher.recompile()  # empties the cache
            dispatcher = numba.njit(self._signature, **_OPTIONS)(self._function)
        dispatcher.disable_compile()
        self.run = dispatcher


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
