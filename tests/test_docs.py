"""Runs the examples of each page, in order, in a project whose model is the loopback server."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from router import Project
from router.testing import Sandbox, ScriptedModel, raw, reply
from tests import command_reference
from tests.support import CHECKOUT, send_anew

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def execute(command, sandbox):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path}
    done = subprocess.run(
        command, cwd=sandbox.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def assert_tests_pass(sandbox, count):
    """Run last, since a page may record its tests' cassettes after it shows them."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "router.testing.plugin", "tests"]
    assert re.search(rf"^{count} passed in", execute(command, sandbox), re.MULTILINE)


def start_afresh_if_it_does(text, sandbox):
    """A page that runs `reyn init` gets an empty folder, but for the choice of the model."""
    if "\nreyn init\n" in text:
        shutil.rmtree(sandbox.root / ".reyn")
        (sandbox.root / "reyn.yaml").rename(sandbox.root / "reyn.local.yaml")


def is_decision(text):
    with Sandbox() as sandbox:
        sandbox.script(lambda request: raw(text) if request.phase == "classify" else reply())
        return sandbox.send("hi").decisions and not sandbox.events("decision_rejected")


def is_named_entry(text):
    with Sandbox() as sandbox:
        sandbox.write(".reyn/memory/slug.md", text)
        (name,) = sandbox.memory()
        return name != "slug"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, live, caplog):
    text, tests = page.read_text(), 0
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    start_afresh_if_it_does(text, live)
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh" and not code.startswith(("uv ", "git ")):
            execute(["bash", "-euc", code], live)
        elif language == "python" and "def test_" in code:
            live.write(f"tests/test_{tests}.py", code)
            tests += code.count("def test_")
        elif language == "python":
            execute([sys.executable, "-c", code], live)
        elif language == "yaml":
            live.write("reyn.local.yaml", code)
            Project.open(live.root)
            (live.root / "reyn.local.yaml").unlink()
        elif language == "json":
            assert is_decision(code)
        elif language == "markdown" and "prompt:" not in code:
            assert is_named_entry(code)
        elif language in ("markdown", "jinja"):
            live.write("phases/act.md" if language == "markdown" else "prompts/classify.j2", code)
            assert send_anew(live.root, "hi", ScriptedModel(reply())).ok
    if tests:
        assert_tests_pass(live, tests)
    assert not caplog.records


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.reference()
