"""Turns the plain functions of other modules into machine code, and keeps that on disk.

This is the one importer of numba. Its private parts serve two ends: unsigned indices with no
reference counts, for speed, and a cache that notices an edit to any function that a kernel calls.
"""

import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, event, ir, serialize, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.runtime.nrt import rtsys
from numba.core.typed_passes import InlineOverloads
from numba.core.types.containers import BaseNamedTuple, BaseTuple, UniTuple
from numba.extending import overload, overload_method, register_jitable

from sexp_rgp.syntax.errors import RgpError
from sexp_rgp.syntax.files import write_atomically
from sexp_rgp.syntax.reader import collector_paused
from sexp_rgp.worlds.loaded_code import edited

PACKAGE = Path(__file__).parent.parent
CHECKSUM_BYTES = hashlib.sha256().digest_size
IMPORT = re.compile(r"^from sexp_rgp([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

Function = TypeVar("Function", bound=Callable[..., Any])


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndices(FunctionPass):  # type: ignore[misc]
    """Treats every index into an array as unsigned. Kernels never count from the end.

    numba would otherwise test each index for a sign, which doubles the length of a step.
    """

    _name = "sexp_rgp_unsigned_indices"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for site, signature in list(state.calltypes.items()):
            if isinstance(site, ir.SetItem) or getattr(site, "op", None) == "getitem":
                array, index, *value = signature.args
                parts = index.types if isinstance(index, BaseTuple) else [index]
                if isinstance(array, types.Array) and all(
                    isinstance(part, types.Integer) for part in parts
                ):
                    is_row = isinstance(index, types.Integer)
                    unsigned = types.uintp if is_row else UniTuple(types.uintp, len(parts))
                    del state.calltypes[site]
                    state.calltypes[site] = signature.replace(args=(array, unsigned, *value))
        return True


def _options(**flags: bool) -> dict[str, Any]:
    """Options for numba, with these flags set late.

    numba compiles a callee once for each set of flags that its callers begin with.
    """

    class Compiler(CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Any]:
            for name, value in flags.items():
                setattr(self.state.flags, name, value)
            pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
            pipeline.add_pass_after(_UnsignedIndices, InlineOverloads)
            pipeline.finalize()
            return [pipeline]

    # Kernels allocate nothing, so they can do without reference counts, which cost more than
    # the work in a step. Division follows IEEE, which spares a check and a way to raise.
    plain = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return {**plain, "pipeline_class": Compiler}


_shared: set[Callable[..., Any]] = set()


def share(modules: Iterable[ModuleType], apart: Iterable[Callable[..., Any]] = ()) -> None:
    """Let compiled code call these modules' functions. All are inlined but those `apart`."""
    for module in modules:
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and function not in _shared:
                _shared.add(function)
                register_jitable(**_options(forceinline=function not in apart))(function)


def share_view(function: Callable[..., Any]) -> None:
    """Share a function that returns a slice. With no reference counts, it must be pasted in."""
    _shared.add(function)
    register_jitable(inline="always", _nrt=True)(function)


def share_switch(
    function: Callable[..., float], cases: Mapping[int, Mapping[int, Callable[..., Any]]]
) -> None:
    """Compile `function(code, *numbers)` as a call of `cases[len(numbers)][code]`.

    numba cannot look a function up as it runs, so the tests of the code are written out.
    """

    def choose(code: Any, *numbers: Any) -> Any:
        given = ", ".join(f"numbers[{index}]" for index in range(len(numbers)))
        return _switch(
            "code, *numbers", cases[len(numbers)], lambda _: f"return 1.0 * case({given})"
        )

    _share_cases(
        function, choose, [case for by_code in cases.values() for case in by_code.values()]
    )


def share_loops(
    function: Callable[..., None], cases: Sequence[tuple[Callable[..., Any], int]]
) -> None:
    """Compile `tape.apply` as a switch among loops, each of which can use vector instructions."""

    def loop(code: int) -> str:
        given = ", ".join(f"rows[{row}, lane]" for row in "abc"[: cases[code][1]])
        return f"for lane in range(first, end): results[out, lane] = 1.0 * case({given})"

    def choose(
        code: Any, results: Any, rows: Any, out: Any, a: Any, b: Any, c: Any, first: Any, end: Any
    ) -> Any:
        by_code = {code: case for code, (case, _) in enumerate(cases)}
        return _switch("code, results, rows, out, a, b, c, first, end", by_code, loop)

    _share_cases(function, choose, [case for case, _ in cases], noalias=True)


def _switch(parameters: str, cases: Mapping[int, Any], statement: Callable[[int], str]) -> Any:
    lines = [f"def switch({parameters}):"]
    for code in cases:
        lines += [
            f"    if code == {code}:",
            f"        {statement(code).replace('case', f'case_{code}')}",
        ]
        lines.append("        return 0.0")
    names = {f"case_{code}": case for code, case in cases.items()}
    exec("\n".join([*lines, "    return 0.0"]), names)
    return names["switch"]


def _share_cases(
    function: Any, choose: Any, cases: Iterable[Callable[..., Any]], **flags: bool
) -> None:
    _shared.add(function)
    for case in cases:
        if isinstance(case, FunctionType) and case not in _shared:
            _shared.add(case)
            register_jitable(**_options(forceinline=True))(case)
    overload(function, jit_options=_options(forceinline=True, **flags), strict=False)(choose)


def share_methods(classes: Iterable[type]) -> None:
    """Let compiled code call these named tuples' methods. Namesakes must take the same names."""
    methods = {
        name: method
        for named_tuple in classes
        for name, method in inspect.getmembers(named_tuple, inspect.isfunction)
        if not name.startswith("_")
    }
    for name, method in methods.items():
        _share_method(name, inspect.signature(method))


def _share_method(name: str, signature: inspect.Signature) -> None:
    def choose(self: Any, *_arguments: Any, **_named: Any) -> Any:
        return getattr(self.instance_class, name, None)

    choose.__signature__ = signature  # type: ignore[attr-defined]
    options = _options(forceinline=True)
    overload_method(BaseNamedTuple, name, jit_options=options, strict=False)(choose)


def kernel(function: Function, home: str, unaliased: bool = False) -> Function:
    """An entry into compiled code, which releases the GIL.

    It is cached on disk until the file `home`, or anything that `home` imports, changes.
    `unaliased` promises that no two of the arrays that it is given ever overlap.
    """
    if numba.config.DISABLE_JIT:
        return function
    dispatcher = numba.njit(nogil=True, **_options(noalias=unaliased))(function)
    with suppress(RuntimeError):  # there is nowhere to write, so each run compiles afresh
        dispatcher._cache = KernelCache(function, Path(home))
    return dispatcher  # type: ignore[no-any-return]


def bound(function: Function, examples: Iterable[object]) -> Function:
    """The kernel for arguments of just these types, which spares numba's search on every call."""
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(map(numba.typeof, examples))
    return function.compile(signature)  # type: ignore[attr-defined,no-any-return]


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, just before any compiling that the cache does not spare us."""

    class Listener(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _event: object) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _event: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()), collector_paused():
        yield


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """numba chooses the folder and what is stored; we choose the file names.

    Its own watch only the file that defines a kernel, and share an index that two processes can
    corrupt.
    """

    def __init__(self, function: Callable[..., Any], home: Path) -> None:
        super().__init__(function)
        self._cache_file = _Files(Path(self.cache_path), function.__name__, sources_digest(home))

    def load_overload(self, signature: object, context: object) -> Any:
        """As numba's, but without first importing all that it would need in order to compile."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


class _Files:
    def __init__(self, folder: Path, kernel: str, digest: str) -> None:
        self.folder, self.kernel, self.digest = folder, kernel, digest

    def load(self, key: object) -> Any:
        """None for a damaged file too. Its machine code would load, and then crash or mislead."""
        path = self._path(key)
        try:
            content = path.read_bytes()
        except OSError:
            return None
        checksum, pickled = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        return pickle.loads(pickled) if checksum == _checksum(path, pickled) else None

    def save(self, key: object, compiled: object) -> None:
        if edited("sexp_rgp"):  # old code has been compiled, and would pass for the new
            return
        # A cache that cannot be written costs the next run some time, and nothing else.
        with suppress(OSError, RgpError):
            for path in self.folder.glob(f"{self.kernel}.*.kernel"):
                if self.digest not in path.name:
                    path.unlink(missing_ok=True)
            path, pickled = self._path(key), serialize.dumps(compiled)
            write_atomically(path, _checksum(path, pickled) + pickled)

    def _path(self, key: object) -> Path:
        versions = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        signature = _digest(f"{key} {versions}".encode())
        return self.folder / f"{self.kernel}.{self.digest}.{signature}.kernel"


@cache
def sources_digest(path: Path) -> str:
    """A digest of this module and of every module of ours that it imports, however indirectly."""
    texts: dict[Path, str] = {}
    waiting = [path]
    while waiting:
        path = waiting.pop()
        if path not in texts and path.is_file():
            texts[path] = path.read_text("utf-8")
            for module, names in IMPORT.findall(texts[path]):
                base = PACKAGE.joinpath(*module.split("."))
                waiting += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
                waiting.append(base.with_suffix(".py"))
    return _digest("".join(texts.values()).encode())


def _checksum(path: Path, pickled: bytes) -> bytes:
    """It covers the name, since a whole file of another kernel's would do as much harm."""
    return hashlib.sha256(path.name.encode() + pickled).digest()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
