import os

import pytest
from hypothesis import HealthCheck, settings

from router.testing import Sandbox
from tests.support import ModelServer

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch):
    """No test sees the developer's keys or proxies, or leaves a variable behind."""
    before = dict(os.environ)
    for name in before:
        if name.upper().endswith(("_API_KEY", "_PROXY", "_BASE_URL", "_API_BASE")):
            del os.environ[name]
    monkeypatch.setattr("router.models.wrappers.FIRST_BACKOFF_SECONDS", 0.001)
    monkeypatch.setattr("router.toolbox.foreign._apart", False)  # A command switches it on.
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def live(server):
    """A sandbox that calls its model, which is the loopback server."""
    with Sandbox(live=True) as sandbox:
        sandbox.settings(model="openai/test", api_base=server.url)
        yield sandbox
