"""How kernels are compiled and cached, and a clock that leaves compilation out."""

import contextlib
import hashlib
import platform
import re
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numba import types
from numba.core import caching, codegen, event
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
SmallInts: TypeAlias = NDArray[np.int32]


def kernel(function: Function) -> Function:
    """Compile, on first use, a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = _jit(function, nogil=True)
    # Without a writable cache folder Numba raises, and each process then compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _FolderCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, so it counts no references."""
    return cast(Function, _jit(function, _nrt=False, no_cpython_wrapper=True))


def inlined(function: Function) -> Function:
    """Like `inner`, for the few small functions whose call would cost more than their body."""
    return cast(Function, _jit(function, _nrt=False, no_cpython_wrapper=True, forceinline=True))


@intrinsic  # type: ignore[untyped-decorator]
def pick(_: Any, condition: Any, first: Any, second: Any) -> Any:
    """Return the first whole number if the condition holds, else the second, without guessing a coin toss."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


def search_clock() -> float:
    """Return this thread's CPU seconds and its helpers', less those spent compiling or loading kernels."""
    return time.thread_time() - _compiling.seconds + _helpers.seconds


def charge(seconds: float) -> None:
    """Count CPU time that another thread spent for this one."""
    _helpers.seconds += seconds


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kwargs: resolve(tuple(map(_widest, args)), kwargs)
    return dispatcher


def _widest(kind: Any) -> Any:
    """Numba would otherwise compile a copy for every literal or width of integer that callers pass."""
    return types.int64 if isinstance(kind, types.Integer) and kind.signed else types.unliteral(kind)


@cache
def _sources(module: Path) -> frozenset[Path]:
    """Return a module of kernels and all that it imports from this folder."""
    imports = re.findall(r"kernels(?:\.(\w+) import| import ([\w, ]+))", module.read_text("utf-8"))
    names = [name.split()[0] for found in imports for name in "".join(found).split(",")]
    return frozenset([module]).union(*(_sources(module.with_stem(name)) for name in names))


def _target() -> str:
    """Name what code is compiled for. A lab's machines share a home folder, and must not share an index."""
    name = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = (
        codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
    )
    return f"{platform.machine()}-{name}-{hashlib.sha256(features.encode()).hexdigest()[:8]}"


CACHE_FOLDER = Path(
    numba.config.CACHE_DIR or platformdirs.user_cache_dir("evoscope"), f"numba{numba.__version__}-{_target()}"
)


class _FolderLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Numba checks only a function's own file, and would serve stale code after a callee changed."""

    def get_cache_path(self) -> str:
        module = Path(self._py_file)
        content = b"".join(path.read_bytes() for path in sorted(_sources(module)))
        return str(CACHE_FOLDER / f"{module.stem}-{hashlib.sha256(content).hexdigest()[:16]}")

    def get_source_stamp(self) -> None:
        """The folder's name says it all, so installing the same code again compiles nothing."""


class _FolderCacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_FolderLocator,)


class _FolderCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _FolderCacheImpl

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # On a full disk the kernel still runs, and the next process compiles it again.
        with contextlib.suppress(OSError):
            super().save_overload(signature, compiled)


class _CompileTimer(threading.local, event.Listener):  # type: ignore[misc]
    seconds = 0.0
    depth = 0
    began = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.began = time.thread_time()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.thread_time() - self.began


class _HelperTime(threading.local):
    seconds = 0.0


_compiling, _helpers = _CompileTimer(), _HelperTime()
event.register("numba:compiler_lock", _compiling)
