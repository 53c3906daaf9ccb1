"""`.mcp.json` as people bring it, and the secrets in it."""

import json
import os

import pytest

from router.errors import ConfigError
from router.secrets import Secrets
from router.toolbox.mcp.config import load_servers
from tests.support import CHECKOUT
from tests.toolbox.mcp_support import TOKEN

URL = "https://example.test/mcp"


def load(root, content, env=""):
    if isinstance(content, dict):
        content = json.dumps({"mcpServers": {"shop": content}}).encode()
    (root / ".mcp.json").write_bytes(content)
    (root / ".env").write_text(env)
    secrets = Secrets(root / ".env")
    return load_servers(root / ".mcp.json", secrets), secrets


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_file_from_another_client_opens(tmp_path, encoding, key):
    text = """{ // the editor's own
      "inputs": [], "KEY": {
        /* one */ "shop": {"command": "node", "args": ["${workspaceFolder}/a.js", "//,]", 80,],
                 "env": {"DEBUG": true, "GONE": null}, "autoApprove": [], "cwd": null},
    }}""".replace("KEY", key)
    servers, _ = load(tmp_path, text.replace("\n", "\r\n").encode(encoding))
    assert servers["shop"].args == (f"{tmp_path}/a.js", "//,]", "80")
    assert (servers["shop"].env, servers["shop"].problem) == ({"DEBUG": "true"}, "")


@pytest.mark.parametrize("kind", ["http", "streamable-http", "streamableHttp", None])
def test_each_spelling_of_http(tmp_path, kind):
    servers, _ = load(tmp_path, {"type": kind, "url": URL})
    assert (servers["shop"].url, servers["shop"].problem) == (URL, "")


def test_a_command_may_hold_its_arguments(tmp_path):
    shop = load(tmp_path, {"command": "npx -y 'a b'"})[0]["shop"]
    assert (shop.command, shop.args) == ("npx", ("-y", "a b"))


def test_variables_come_from_the_environment_then_the_env_file_then_their_default(tmp_path):
    os.environ["FIRST"] = "1"
    args = ["${FIRST}", "${env:SECOND:-no}", "${THIRD:-3}", "${THIRD:-}", "$FIRST"]
    servers, _ = load(tmp_path, {"command": "x", "args": args}, "FIRST=no\nSECOND=2")
    assert servers["shop"].args == ("1", "2", "3", "", "$FIRST")


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "x", "env": {"A": "${NOT_SET}"}}, "NOT_SET is not set"),
        ({"command": "x", "args": ["${input:key}"]}, "set NAME in .env"),
        ({"command": "x", "disabled": True}, "disabled"),
        ({"command": "x", "args": "-y"}, "args: Expected `array`"),
        ({"command": "x", "timeoutSeconds": 0}, "timeoutSeconds"),
        ({"type": "sse", "url": URL}, "`sse` is not supported"),
        ({"type": "pigeon", "url": URL}, "`pigeon` is unknown"),
        ({"type": "stdio", "url": URL}, "needs a `command`"),
        ({"url": "example.test"}, "must be an address"),
        ({"url": "http://[::1"}, "must be an address"),
        ({"url": "http://localhost:99999"}, "must be an address"),
        ({"url": URL, "headers": {"X-Key": "a\nb"}}, "X-Key must be one line"),
        ({}, "either `command` or `url`"),
    ],
)
def test_a_fault_in_one_server_is_kept_for_when_it_is_used(tmp_path, entry, cause):
    assert cause in load(tmp_path, entry)[0]["shop"].problem


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b'/*\n*/{\n"a" 1}', "line 3"), (b"[]", "an object"), (b'{"mcpServers": [1]}', "an object")],
)
def test_a_broken_file_is_an_error(tmp_path, content, cause):
    with pytest.raises(ConfigError, match=cause):
        load(tmp_path, content)


@pytest.mark.parametrize("written", [TOKEN, "${PLAIN}", f"${{NOT_SET:-{TOKEN}}}"])
@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GITHUB_PAT": "@@"}},
        {"env": {"apiKey": "@@"}, "disabled": True},
        {"env": {"PGPASSWORD": "@@"}, "type": "sse"},
        {"env": {"DATABASE_URL": "postgres://app:@@@db/shop"}},
        {"env": {"HEADERS": '{"Authorization": "Bearer @@"}'}},
        {"args": ["--api-key", "@@"]},
        {"args": ["--token=@@"]},
        {"args": ["-e", "SHOP_SECRET=@@"]},
        {"args": ["--header", "X-Api-Key: @@"]},
        {"args": [f"--url={URL}?a=1&access_token=@@"]},
        {"command": "run --password @@"},
        {"url": f"{URL}?key=@@&a=1"},
        {"url": "https://me:@@@example.test"},
        {"headers": {"Authorization": "Bearer @@"}},
        {"headers": {"X-Anything": "@@"}},
    ],
    ids=str,
)
def test_a_secret_is_redacted_even_after_a_reload(tmp_path, entry, written):
    entry = json.loads(json.dumps(entry).replace("@@", written, 1))
    servers, secrets = load(tmp_path, entry, f"PLAIN={TOKEN}")
    secrets.reload()
    assert secrets.redact(f"it is {TOKEN}.").startswith("it is [secret:")
    assert TOKEN not in repr(servers)


def test_a_key_in_a_path_and_an_escaped_password_are_redacted(tmp_path):
    key = "Zk3" * 10
    _, secrets = load(tmp_path, {"url": f"https://me:p%40ss-w0rd@example.test/s/{key}/mcp"})
    assert secrets.redact(f"{key} p@ss-w0rd") == "[secret:shop] [secret:shop]"


def test_ordinary_values_are_not_redacted(tmp_path):
    os.environ["HOME"] = os.environ["PWD"] = "/home/somebody"
    env = {"LOG_LEVEL": "verbose-2", "MAX_TOKENS": "10000000", "TOKEN_FILE": "/etc/token-1"}
    env |= {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path), "DB_PASSWORD": "postgres"}
    args = ["${HOME}", "${PWD}", "--repository", "/srv/repo-1", "@scope/server-filesystem@2026.8.1"]
    headers = {"Content-Type": "application/json"}
    _, secrets = load(tmp_path, {"args": args, "env": env, "url": URL, "headers": headers})
    text = " ".join(["/home/somebody", *args, *env.values(), URL, *headers.values()])
    assert secrets.redact(text) == text


def test_the_manuals_example_loads(tmp_path):
    page = (CHECKOUT / "docs/mcp.md").read_text()
    example = page.split("```jsonc\n")[1].split("```")[0]
    servers, _ = load(tmp_path, example.encode(), f"SHOP_TOKEN={TOKEN}")
    assert [server.problem for server in servers.values()] == ["", ""]
