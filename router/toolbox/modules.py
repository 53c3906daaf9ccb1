"""Imports a project's tools/ folder, and finds the tools in it."""

import importlib
import inspect
import os
import sys
import threading
import traceback
import zlib
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source, find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from router.errors import ConfigError
from router.storage import files
from router.toolbox.functions import FunctionTool

Functions = dict[str, FunctionTool[Any, Any]]

_one_at_a_time = threading.RLock()
# By the name of each package that was imported here, the state of its files at that time.
_imported: dict[str, object] = {}


def load_functions(folder: Path) -> Functions:
    """The tools of each module whose name does not start with `_`, by their names.

    The modules are imported once in a process, and again only if one of their files has changed.
    """
    found: Functions = {}
    with _one_at_a_time:
        for module in _modules(folder) if folder.is_dir() else ():
            for wrapper in filter(inspect.isfunction, vars(module).values()):
                if isinstance(hidden := getattr(wrapper, "__wrapped__", None), FunctionTool):
                    raise ConfigError(f"{hidden.place}: @tool must stand above other decorators")
            for tool in (v for v in vars(module).values() if isinstance(v, FunctionTool)):
                if (other := found.setdefault(tool.name, tool)) is not tool:
                    fault = f"there is already a tool '{tool.name}', in {other.place}"
                    raise ConfigError(f"{tool.place}: {fault}")
    return found


def _modules(folder: Path) -> list[object]:
    package = _package_name(folder)
    state = [(path, files.signature(path)) for path in sorted(folder.rglob("[!.]*.py"))]
    names = [path.stem for path in sorted(folder.glob("[!._]*.py"))]
    names += [path.parent.name for path in sorted(folder.glob("[!._]*/__init__.py"))]
    # So that a tool can import the application around it. It is last, and so hides nothing.
    if (root := str(folder.parent)) not in sys.path:
        sys.path.append(root)
    try:
        if package not in sys.modules or _imported.get(package, state) != state:
            _import_anew(package, folder)
            _imported[package] = state
        modules = (importlib.import_module(f"{package}.{name}") for name in names)
        return [sys.modules[package], *modules]
    except (Exception, SystemExit) as error:  # A module is a program, and can fail in any way.
        raise _located(error, folder) from None


def _package_name(folder: Path) -> str:
    """`tools`, as its own modules and its tests would import it, unless that is another's name."""
    if "tools" in _imported or not (known := find_spec("tools")):
        return "tools"
    places = [Path(place).resolve() for place in known.submodule_search_locations or ()]
    is_free = known.origin is None and "tools" not in sys.modules
    return "tools" if is_free or folder in places else f"tools_{zlib.crc32(bytes(folder)):08x}"


def _import_anew(package: str, folder: Path) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]
    # Bytecode is checked by size and whole seconds, which a quick edit can leave as they were.
    for source in folder.rglob("*.py") if package in _imported else ():
        with suppress(OSError):
            os.unlink(cache_from_source(source))
    importlib.invalidate_caches()
    start = folder / "__init__.py"
    spec = spec_from_file_location(package, start) if start.is_file() else None
    spec = spec or ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[package] = module = module_from_spec(spec)
    _imported[package] = None
    if spec.origin and spec.loader:
        spec.loader.exec_module(module)


def _located(error: BaseException, folder: Path) -> ConfigError:
    """At the last line of the folder's code that ran."""
    lines = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    reason = str(error)
    if isinstance(error, SyntaxError):
        lines, reason = [*lines, (error.filename or "", error.lineno)], error.msg
    if isinstance(error, ModuleNotFoundError) and (folder / f"{error.name}.py").is_file():
        reason += f"; it is imported as `tools.{error.name}`"
    own = [f"{file}, line {line}" for file, line in lines if Path(file).is_relative_to(folder)]
    return ConfigError(f"{own[-1] if own else folder}: {type(error).__name__}: {reason}")
