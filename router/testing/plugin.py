"""The pytest plugin. It imports the router only once a test or a cassette needs it."""

import asyncio
import inspect
import os
import re
import zlib
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from router.replay.recorder import Recorder
    from router.testing.sandbox import Sandbox

_SANDBOXES = pytest.StashKey[list["Sandbox"]]()
_PROJECTS_READ = pytest.StashKey[dict[Any, Any]]()
_PASSING = pytest.StashKey[bool]()
_USED, _WRITTEN = "reyn_cassette_used", "reyn_cassette_written"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("reyn")
    record = "Which cassette calls go to the live model. `changed` includes missing ones."
    live = "Let tests with no script or cassette call models."
    modes = ["none", "changed", "all"]
    group.addoption("--reyn-record", choices=modes, default="none", help=record)
    group.addoption("--reyn-live", action="store_true", help=live)
    parser.addini("reyn_project", "The project that tests copy. Default: the nearest reyn.yaml.")


@pytest.fixture
def reyn(request: pytest.FixtureRequest) -> Iterator["Sandbox"]:
    """A throwaway project with one agent, `default`."""
    yield from _sandbox(request, None)


@pytest.fixture
def reyn_project(request: pytest.FixtureRequest) -> Iterator["Sandbox"]:
    """A throwaway copy of your project, without its memory, histories, workspaces or keys."""
    if (root := _project_of(request.path, request.config)) is None:
        pytest.fail("no reyn.yaml is above this test; set reyn_project in pytest's settings", False)
    yield from _sandbox(request, root)


def _sandbox(request: pytest.FixtureRequest, project: Path | None) -> Iterator["Sandbox"]:
    from router.testing.sandbox import Sandbox, Test

    options, node = request.config.option, request.node
    cassette = _cassette_path(node.path, node.nodeid)
    read = request.config.stash.setdefault(_PROJECTS_READ, {})
    test = Test(node.nodeid, cassette, lambda: _project_of(node.path, request.config), read)
    sandbox = Sandbox(project, record=options.reyn_record, live=options.reyn_live, test=test)
    node.stash.setdefault(_SANDBOXES, []).append(sandbox)
    yield sandbox
    sandbox.close()


def _project_of(path: Path, config: pytest.Config) -> Path | None:
    from router.storage.layout import find_root

    named = config.getini("reyn_project")
    return config.rootpath / named if named else find_root(path.parent)


def _cassette_path(module: Path, nodeid: str) -> Path:
    name = nodeid.partition("::")[2].replace("::", ".")
    safe = re.sub(r"[^a-z0-9_.\[\]-]+", "_", name.lower())[:100]
    stem = name if safe == name else f"{safe}-{zlib.crc32(name.encode()):08x}"
    return module.parent / "cassettes" / module.stem / f"{stem}.yaml"


def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    """Run an async test of ours, if no plugin for async tests has taken it."""
    if _SANDBOXES not in pyfuncitem.stash or not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    wanted = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{k: v for k, v in pyfuncitem.funcargs.items() if k in wanted}))
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    """Checked inside the test, so that an unused step or call fails the test itself."""
    __tracebackhide__ = True
    yield
    for sandbox in item.stash.get(_SANDBOXES, ()):
        sandbox.assert_finished()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A cassette is written last, and only if the test, its subtests and its teardown passed."""
    report = yield
    if _SANDBOXES in item.stash:
        item.stash[_PASSING] = item.stash.get(_PASSING, True) and report.passed
        if report.when == "teardown":
            for recorder in filter(None, (sandbox.recorder for sandbox in item.stash[_SANDBOXES])):
                report.user_properties.append((_USED, str(recorder.path)))
                if item.stash[_PASSING]:
                    report.user_properties += _save(recorder)
            del item.stash[_SANDBOXES], item.stash[_PASSING]
    return report


def _save(recorder: "Recorder") -> list[tuple[str, object]]:
    if not recorder.save():
        return []
    return [(_WRITTEN, "\n".join([str(recorder.path), *recorder.changes()]))]


def _owner(path: Path) -> str | None:
    if path.suffix not in (".yaml", ".yml"):
        return None
    from router.replay import cassette_owner

    # An emptied cassette must fail, not drop out of the run.
    if path.parent.name == "cassettes" and not path.stat().st_size:
        return "chat"
    return cassette_owner(path)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return CassetteFile.from_parent(parent, path=file_path) if _owner(file_path) == "chat" else None


class CassetteFile(pytest.File):
    """The file of a recorded chat, which holds one test."""

    def collect(self) -> Iterator[pytest.Item]:
        yield CassetteItem.from_parent(self, name="replay")


class CassetteItem(pytest.Item):
    """A recorded chat, as a test."""

    def runtest(self) -> None:
        from router.errors import MismatchError, RouterError
        from router.replay.player import play, playing
        from router.scaffold import existing_project

        root, mode = _project_of(self.path, self.config), self.config.option.reyn_record
        try:
            origin = existing_project(root) if root else None
            with playing(self.path, origin, mode, is_own_project=True) as recorder:
                asyncio.run(play(recorder))
                self.user_properties += _save(recorder)
        except (MismatchError, RouterError) as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"cassette {self.path.name}"


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    """Reports carry what each test used, so this also works when xdist ran the tests."""
    stats = terminalreporter.stats
    passed = [report for report in stats.get("passed", ()) if report.when == "call"]
    others = [*stats.get("", ()), *stats.get("error", ())]
    teardowns = [report for report in others if getattr(report, "when", "") == "teardown"]
    notes = [note for report in teardowns for note in report.user_properties]
    lines = [f"recorded: {said}" for key, said in notes if key == _WRITTEN]
    used = {os.path.realpath(path) for key, path in notes if key == _USED}
    options = config.option
    narrowed = options.keyword or options.markexpr or options.deselect or getattr(options, "lf", 0)
    if not (narrowed or any("::" in argument for argument in config.args) or "failed" in stats):
        # A test that did not pass may not have reached its cassette.
        for outcome in ("skipped", "xfailed", "xpassed", "error"):
            for report in stats.get(outcome, ()):
                module = config.rootpath / report.nodeid.partition("::")[0]
                used.add(os.path.realpath(_cassette_path(module, report.nodeid)))
        modules = {config.rootpath / name for name in {r.nodeid.partition("::")[0] for r in passed}}
        lines += [f"unused: {path}" for path in _unused_cassettes(modules, used)]
    if lines:
        terminalreporter.section("reyn cassettes")
        terminalreporter.line("\n".join(lines))


def _unused_cassettes(modules: set[Path], used: set[str]) -> Iterator[Path]:
    """Looks at the cassettes of these test modules, and of deleted modules beside them."""
    for parent in sorted({module.parent for module in modules}):
        for path in sorted(parent.glob("cassettes/*/*.yaml")):
            module = parent / f"{path.parent.name}.py"
            is_ours = module in modules or not module.exists()
            if is_ours and os.path.realpath(path) not in used and _owner(path) == "test":
                yield path
