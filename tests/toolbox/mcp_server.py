"""A small MCP server that can misbehave. It uses no SDK, so that it starts at once.

As a script it speaks stdio, and its arguments are the names of its quirks. It notes each start and
each request in `log`, and offers a further tool for each word in `more_tools`, in its folder.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path

TOOLS = ["echo", "give", "big", "fail", "pid", "env", "die", "sleep", "never", "grow", "shout"]


class RefusalError(Exception):
    pass


def text(words):
    return {"content": [{"type": "text", "text": str(words)}]}


class Server:
    def __init__(self, quirks, folder, notify=None):
        self.quirks, self.folder, self.notify = quirks, folder, notify
        self.names = list(TOOLS)

    def note(self, line):
        with open(self.folder / "log", "a") as log:
            print(line, file=log)

    def answer(self, request):
        method, params = request["method"], request.get("params", {})
        self.note(params["name"] if method == "tools/call" else method)
        if "id" not in request or params.get("name") == "never":
            return None
        try:
            result = self.result(method, params)
        except RefusalError as refusal:
            error = {"code": refusal.args[0], "message": refusal.args[1]}
            return {"jsonrpc": "2.0", "id": request["id"], "error": error}
        if "modern" in self.quirks:
            result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        return {"jsonrpc": "2.0", "id": request["id"], "result": result}

    def result(self, method, params):
        capabilities = {} if "no-tools" in self.quirks else {"tools": {}}
        if method == "initialize" and "modern" not in self.quirks:
            return {
                "protocolVersion": "2024-11-05" if "ancient" in self.quirks else "2025-11-25",
                "capabilities": capabilities,
                "serverInfo": {"name": "test", "version": "1"},
            }
        if method == "server/discover" and "modern" in self.quirks:
            return {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}
        if method == "tools/list" and capabilities:
            return self.page(int(params.get("cursor", 0)))
        if method == "tools/call" and params["name"] in TOOLS:
            return getattr(self, params["name"])(**params["arguments"])
        if method == "tools/call":
            return text(f"{params['name']} ran")
        if "ancient" in self.quirks:
            sys.exit("unknown method")
        raise RefusalError(-32601, "Method not found")

    def page(self, start):
        more = self.folder / "more_tools"
        names = self.names + (more.read_text().split() if more.exists() else [])
        page = {"tools": [self.tool(name) for name in names[start : start + 50]]}
        if start + 50 < len(names) or "endless" in self.quirks:
            page["nextCursor"] = str(min(start + 50, len(names)))
        return page

    def tool(self, name):
        schema = {"type": "object"}
        if name == "odd":
            schema["patternProperties"] = {"^x": {"not": {"type": "null"}}}
            schema["oneOf"] = [{"required": ["x1"]}, {"required": ["x2"]}]
        return {
            "name": name,
            "description": f"Does {name}. {os.environ.get('SHOP_TOKEN', '')}",
            "inputSchema": {} if name == "sloppy" else schema,
            "outputSchema": {"type": "object", "required": ["never_given"]},
            "execution": {"taskSupport": "required" if name == "task" else "optional"},
            "annotations": {"readOnlyHint": True},
        }

    def echo(self, words=""):
        return text(words)

    def give(self, result):
        return result

    def big(self):
        return text("0123456789" * 1_000_000)

    def fail(self, words):
        raise RefusalError(-32602, words)

    def pid(self):
        return text(os.getpid())

    def env(self):
        return text(json.dumps({"cwd": os.getcwd(), **os.environ}))

    def die(self):
        print("out of memory", os.environ.get("SHOP_TOKEN", ""), file=sys.stderr, flush=True)
        os._exit(3)

    def sleep(self, seconds):
        time.sleep(seconds)
        return text("awake")

    def grow(self):
        self.names.append("grown")
        self.notify({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        return text("grew")

    def shout(self):
        sys.stderr.write("noise\n" * 500_000)
        print("a line that is not JSON")
        return text("half of a pair: \ud83d")


def send(message):
    print(json.dumps(message), flush=True)


def main(quirks):
    server = Server(quirks, Path.cwd(), send)
    server.note("start")
    if "stubborn" in quirks:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if "parent" in quirks and os.fork() == 0:
        server.note(f"child {os.getpid()}")
        time.sleep(60)
        return
    if "broken" in quirks or Path("broken").exists():
        sys.exit(f"{'noise ' * 20_000}\nno database at {os.environ.get('SHOP_TOKEN')}")
    if "silent" in quirks:
        time.sleep(60)
    for line in sys.stdin:
        if answer := server.answer(json.loads(line)):
            send(answer)
    server.note("end")
    if "stubborn" in quirks:
        time.sleep(60)


if __name__ == "__main__":
    main(sys.argv[1:])
