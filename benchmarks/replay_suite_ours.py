"""Tests of three model calls each, through the whole router in a copy of a project."""

import os

import pytest


@pytest.mark.parametrize("case", range(int(os.environ["REPLAY_TESTS"])))
def test_three_calls(case, reyn_project):
    reyn_project.cassette()
    for index in range(3):
        assert "fixed reply" in reyn_project.send(f"hello {case}.{index}").text
