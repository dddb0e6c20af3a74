"""Which code a process is running. Once a file has been edited, that is not what the file says."""

import hashlib
import importlib.util
import re
import struct
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from sexp_rgp.syntax.errors import RgpError

# Their binaries differ from machine to machine, so they go by their release numbers.
NUMERICAL_LIBRARIES = ("numpy", "Box2D", "mujoco")
INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
OUTDATED = "outdated"  # the version of a module whose file changed before we first looked
START_AGAIN = "start rgp again, or in Python call `importlib.reload`"

# A module's spec is replaced when it is imported again, or reloaded.
_first_seen: dict[str, tuple[ModuleSpec, str]] = {}
_brought_in: dict[str, set[str]] = {}  # by a user's module


def loaded_versions() -> dict[str, str]:
    """A version of each imported module that can decide a result: a digest, or a release."""
    versions = {}
    for name in _deciding(tuple(sys.modules), frozenset(_environment_packages())):
        if (spec := _spec_of(name)) is None:
            continue
        if name not in _first_seen or _first_seen[name][0] is not spec:
            version = OUTDATED if _edited_since_import(spec) else _digest(spec)
            _first_seen[name] = spec, version
        versions[name] = _first_seen[name][1]
    for name in NUMERICAL_LIBRARIES:
        if release := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(release)
    return versions


def differing(theirs: dict[str, str]) -> list[str]:
    """The modules that another process has in a version other than the one that we would run."""
    ours = loaded_versions()
    for name in theirs.keys() - ours.keys() - set(NUMERICAL_LIBRARIES):
        with suppress(ValueError):  # it is here, and was made by hand
            if (spec := _find(name)) and _is_source(spec):
                ours[name] = _digest(spec)
    return sorted(name for name in theirs if ours.get(name, theirs[name]) != theirs[name])


def edited(package: str) -> list[str]:
    """The modules of this package, or imported with it, that are no longer as their files are."""
    top, others = package.partition(".")[0], _brought_in.get(package, set())
    return sorted(
        name
        for name, version in loaded_versions().items()
        if name.partition(".")[0] == top or name in others
        if name in _first_seen and version != _digest(_first_seen[name][0])
    )


@contextmanager
def running_unedited(module: str) -> Iterator[None]:
    """Refuse to begin if this module, or one that it imported, has been edited since."""
    if names := edited(module):
        cause = f"the module `{names[0]}` has been edited since this process imported it"
        raise RgpError(f"{cause}; {START_AGAIN}")
    with noting_imports(module):
        yield


def import_users_module(module: str, folders: Iterable[str]) -> ModuleType:
    # Last, so that no file in these folders stands in for a library.
    sys.path += [folder for folder in folders if folder not in sys.path]
    with noting_imports(module):
        importlib.invalidate_caches()
        return importlib.import_module(module)


@contextmanager
def noting_imports(module: str) -> Iterator[None]:
    """Note what is imported meanwhile, so that `edited(module)` can tell if it changes."""
    before = set(sys.modules)
    try:
        yield
    finally:
        if module:
            _brought_in.setdefault(module, set()).update(set(sys.modules) - before)
        loaded_versions()


@lru_cache(1)  # a worker asks after every task
def _deciding(names: tuple[str, ...], environments: frozenset[str]) -> list[str]:
    """Our modules, those of any package with an environment, and all that are not installed."""
    packages, stdlib = {"sexp_rgp", *environments}, sysconfig.get_path("stdlib")
    deciding = []
    for name in names:
        if (spec := _spec_of(name)) and spec.name == name and _is_source(spec):
            origin = str(spec.origin)
            is_installed = origin.startswith(stdlib) or INSTALLED.search(origin)
            if not is_installed or name.partition(".")[0] in packages:
                deciding.append(name)
    return deciding


def _spec_of(name: str) -> ModuleSpec | None:
    """Asked in the plain way, a lazy module would load itself."""
    module = sys.modules.get(name)
    if not issubclass(type(module), ModuleType):
        return None
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    return spec if isinstance(spec, ModuleSpec) else None


def _environment_packages() -> Iterator[str]:
    for spec in list(getattr(sys.modules.get("gymnasium"), "registry", {}).values()):
        creator = spec.entry_point
        module = creator if isinstance(creator, str) else getattr(creator, "__module__", None)
        yield str(module).replace(":", ".").partition(".")[0]


def _is_source(spec: ModuleSpec) -> bool:
    return str(spec.origin).endswith(".py")


def _find(name: str) -> ModuleSpec | None:
    """Where a module would come from. Given a dotted name, `find_spec` would run its packages."""
    package, _, last = name.rpartition(".")
    if not package:
        return importlib.util.find_spec(name)
    parent = _find(package)
    return parent and PathFinder.find_spec(last, list(parent.submodule_search_locations or ()))


def _digest(spec: ModuleSpec) -> str:
    """The same for either kind of line end, since a cluster can mix systems."""
    try:
        source = Path(str(spec.origin)).read_bytes()
    except OSError:
        return "missing"
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _edited_since_import(spec: ModuleSpec) -> bool:
    """An import leaves the source's time and size in the header of a .pyc file (PEP 552)."""
    try:
        status = Path(str(spec.origin)).stat()
        with Path(str(spec.cached)).open("rb") as cached:
            _, flags, *stamp = struct.unpack("<4I", cached.read(16))
    except (OSError, struct.error):
        return False
    if flags or sys.dont_write_bytecode or stamp == [int(status.st_mtime), status.st_size]:
        return False
    import psutil

    return bool(status.st_mtime > psutil.Process().create_time())
