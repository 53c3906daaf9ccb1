from tests.support import invoke


def complaints(root):
    lines = invoke("doctor", "--project", root)[0].splitlines()
    assert lines
    return [line for line in lines if not line.startswith("ok")]


def test_settings_alone_are_clean_and_nothing_is_created(tmp_path, server):
    (tmp_path / "reyn.yaml").write_text(f"model: openai/test\napi_base: {server.url}")
    assert complaints(tmp_path) == []
    assert not (tmp_path / ".reyn").exists()


def test_the_agent_that_init_makes_needs_no_role(tmp_path, server):
    invoke("init", "--project", tmp_path, "--model", "openai/test", "--api-base", server.url)
    assert complaints(tmp_path) == []
    invoke("agent", "new", "billing", "--role", "Refunds", "--project", tmp_path)
    assert complaints(tmp_path) == []
    invoke("agent", "new", "vague", "--project", tmp_path)
    (warning,) = complaints(tmp_path)
    assert "vague has no role" in warning
