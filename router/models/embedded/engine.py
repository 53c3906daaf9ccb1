"""Starts llama.cpp's server in a child process, and talks to it."""

import asyncio
import atexit
import shutil
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
from msgspec import Struct
from msgspec.structs import replace

from router.errors import ConfigError, ModelError
from router.models import wire
from router.models.base import Completion, TextSink
from router.models.direct import read_stream
from router.storage import files, locks
from router.text import Json

# The path of a Unix socket holds about 100 bytes.
_LONGEST_TEMPORARY_FOLDER = 70
# Unless it is told this, SmolLM3's template starts with the date, and all is read anew each day.
_OWN_HEADER = "/system_override"


class Client(Struct):
    """A connection to the server. Closing it cancels the call in progress."""

    http: aiohttp.ClientSession

    async def post(self, path: str, **body: object) -> Json:
        async with self.http.post(path, json=body) as response:
            await _require_success(response)
            return dict(await response.json())

    async def generate(self, path: str, body: Json, on_text: TextSink | None) -> Completion:
        """The answer, without the line break that llama.cpp keeps from an empty thought."""
        has_begun = False

        def relay(piece: str) -> None:
            nonlocal has_begun
            if on_text and (piece := piece if has_begun else piece.lstrip("\n")):
                has_begun = True
                on_text(piece)

        collector = wire.Collector(relay)
        async with self.http.post(path, json=body) as response:
            await _require_success(response)
            await read_stream(response, collector)
        completion = collector.completion()
        return replace(completion, text=completion.text.lstrip("\n"))

    async def without_thinking(self, messages: list[Json]) -> Json:
        """The part of a request that has the chat template render these messages."""
        async with self.http.get("/props") as response:
            await _require_success(response)
            template = (await response.json())["chat_template"]
        first, *others = messages
        if _OWN_HEADER in template and first["role"] == "system":
            first = first | {"content": f"{first['content']} /no_think {_OWN_HEADER}"}
        options = wire.NO_THINKING["chat_template_kwargs"]
        return {"messages": [first, *others], "chat_template_kwargs": options}

    async def rendered(self, messages: list[Json]) -> str:
        asked = await self.without_thinking(messages)
        return str((await self.post("/apply-template", **asked))["prompt"])

    async def is_ready(self) -> bool:
        with suppress(aiohttp.ClientError):
            async with self.http.get("/health") as response:
                return response.status == 200
        return False


async def _require_success(response: aiohttp.ClientResponse) -> None:
    if response.status != 200:
        raise wire.failure(response.status, wire.error_text(await response.json()))


class Engine:
    """The server of one model. `recent` names the fixed starts that it read last, oldest first."""

    def __init__(self, weights: Path, starts: Path) -> None:
        self.weights, self.starts = weights, starts
        self.recent: list[str] = []
        is_short = len(tempfile.gettempdir().encode()) <= _LONGEST_TEMPORARY_FOLDER
        self._folder = Path(tempfile.mkdtemp(prefix="reyn-", dir=None if is_short else "/tmp"))
        self._socket, self._log = self._folder / "llama.sock", self._folder / "log"
        self._child: subprocess.Popen[bytes] | None = None
        atexit.register(self._close)

    @asynccontextmanager
    async def client(self) -> AsyncIterator[Client]:
        """The server, to one caller at a time, in whichever thread or loop."""
        async with (
            locks.locked(self._folder / "lock"),
            aiohttp.ClientSession(
                "http://localhost",
                connector=aiohttp.UnixConnector(str(self._socket), force_close=True),
                timeout=aiohttp.ClientTimeout(),
            ) as http,
        ):
            client = Client(http)
            await self._wait_until_ready(client)
            try:
                yield client
            except aiohttp.ClientError:
                self._stop()
                raise ModelError("its process stopped, perhaps out of RAM", status=400) from None

    async def _wait_until_ready(self, client: Client) -> None:
        if self._child is None or self._child.poll() is not None or not self._socket.exists():
            self._stop()
            self._child = self._start()
        while not await client.is_ready():
            if self._child.poll() is not None:
                said = self._log.read_text(errors="replace").strip().partition("\n")[0]
                reason = said.split(" E ", 1)[-1] or "it was killed, perhaps for lack of RAM"
                raise ConfigError(f"llama.cpp could not load {self.weights}: {reason}")
            await asyncio.sleep(0.05)

    def _start(self) -> subprocess.Popen[bytes]:
        self.recent.clear()
        self._socket.unlink(missing_ok=True)
        with suppress(OSError):  # It runs without, only slower.
            files.make_folder(self.starts)
        command = [sys.executable, "-P", "-m", f"{__package__}.server"]
        with self._log.open("wb") as log:
            return subprocess.Popen(
                [*command, self.weights, self._socket, self.starts],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=log,
                process_group=0,  # Ctrl-C cancels a turn, and must not reach the model.
            )

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None

    def _close(self) -> None:
        self._stop()
        shutil.rmtree(self._folder, ignore_errors=True)
