"""Runs the examples of each page, in order, in a project whose model is the loopback server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from router import Project
from router.memory.entry import Entry
from router.phase.parser import parse_decision
from router.testing import reply
from tests import command_reference
from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def execute(command, site):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path}
    done = subprocess.run(command, cwd=site.root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
async def test_examples_run_and_links_lead_somewhere(page, served, caplog):
    text = page.read_text()
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "sh" and not code.startswith(("uv ", "git ")):
            execute(["bash", "-euc", code], served)
        elif language == "python" and "def test_" in code:
            served.write(f"tests/test_{len(code)}.py", code)
        elif language == "python":
            execute([sys.executable, "-c", code], served)
        elif language == "yaml":
            settings = served.write("reyn.local.yaml", code)
            Project.open(served.root)
            settings.unlink()
        elif language == "json":
            assert parse_decision(code, ()).intent
        elif language == "markdown" and "prompt:" not in code:
            assert Entry.parse("slug", code, page).name != "slug"
        elif language in ("markdown", "jinja"):
            served.write("phases/act.md" if language == "markdown" else "prompts/classify.j2", code)
            assert (await served.send("hi", reply())).ok
    assert not caplog.records


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.reference()
