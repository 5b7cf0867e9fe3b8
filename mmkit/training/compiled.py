"""Numba kernels: compiled at their first use, kept on disk, and run without the GIL."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from inspect import getfile
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import event, serialize, types
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from mmkit.i18n import msg
from mmkit.progress import Progress, Step
from mmkit.store.atomic import sha256_of
from mmkit.store.cache import CacheEntry, lasting_entry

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
        location = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        # The three numbers ask for a read, into the nearest cache, of data and not of code.
        builder.call(function, [location, *map(number, (0, 3, 1))])

    return types.void(array, types.int64), generate


def _eight_bytes(_: Any, array: Any, index: Any) -> Any:
    """array[index : index + 8] of an array of bytes as one number, with the first byte lowest."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        location = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        number = builder.load(location, align=1)
        return number if sys.byteorder == "little" else builder.bswap(number)

    return types.int64(array, types.int64), generate


prefetch: Any = intrinsic(_prefetch)
eight_bytes: Any = intrinsic(_eight_bytes)


IMPORTED: list["Kernel"] = []  # every kernel of the modules that have been imported


class Kernel:
    """A function with one signature. After `load`, `run` is its machine code."""

    run: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        self._function, self._signature = function, signature
        IMPORTED.append(self)

    def load(self) -> None:
        if hasattr(self, "run"):
            return
        dispatcher = numba.njit(**_OPTIONS)(self._function)
        with suppress(RuntimeError):  # Numba found no folder that it can write to.
            dispatcher.enable_caching()
            dispatcher._cache._cache_file = _MachineCode(self._function, Path(dispatcher.stats.cache_path))
            # To load code, Numba would first set up its whole compiler, which takes half a second. The code needs
            # only the runtime, and compiling sets up the rest by itself.
            rtsys.initialize(dispatcher.targetctx)
            dispatcher._cache.load_overload = dispatcher._cache._load_overload
        dispatcher.compile(self._signature)
        dispatcher.disable_compile()
        self.run = dispatcher


class _MachineCode:
    """Takes the place of Numba's cache files. Those have no checksum, so Numba would run damaged code."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._folder, self._name = folder / "kernels", [function.__module__, function.__name__, sys.version]
        self._version = [
            numba.__version__,
            *(sha256_of(Path(file)) for file in (getfile(function), __file__)),
        ]

    def load(self, key: object) -> Any:
        stored = self._entry(key).load(pickle.load)
        return stored[1] if stored and stored[0] == self._version else None

    def save(self, key: object, code: object) -> None:
        self._entry(key).save(lambda stream: stream.write(serialize.dumps((self._version, code))))

    def _entry(self, key: Any) -> CacheEntry:
        signature, processor, _ = key
        return lasting_entry(self._folder, self._name, repr(signature), repr(processor))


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
