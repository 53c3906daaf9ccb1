"""One connection to a server, and the task that owns it."""

import asyncio
import contextvars
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from urllib.parse import urlsplit

from mcp import Client, MCPError, types
from mcp.client import IncomingMessage

from router.errors import ConfigError, ToolError, ToolFaultError, log
from router.secrets import Secrets
from router.text import Json
from router.toolbox.base import ToolSpec
from router.toolbox.mcp import failures
from router.toolbox.mcp.config import ServerConfig
from router.toolbox.mcp.errors import STDERR_FOLLOWS, NotTakenError
from router.toolbox.mcp.exchange import Exchange
from router.toolbox.mcp.http import http_streams
from router.toolbox.mcp.results import is_callable, result_text, tool_spec
from router.toolbox.mcp.stdio import StdioTransport

MIN_START_SECONDS = 10.0
# What a server that is alive needs for a small thing: to list its tools, or to end a session.
PROMPT_SECONDS = 2.0
_RELIST_SECONDS = 3600
_RELISTEN_SECONDS = 30
_SHOWN_CHARACTERS = 2000


def _identity() -> types.Implementation:
    try:
        return types.Implementation(name="reyn-router", version=version("reyn-router"))
    except PackageNotFoundError:
        return types.Implementation(name="reyn-router", version="0")


_IDENTITY = _identity()


class Connection:
    """A connection from its start to its end. It never reconnects.

    The SDK's client must be entered and left by one task, so a task of its own does both. That
    task also lists the tools whenever they change, and passes them to `on_tools`.
    """

    def __init__(
        self,
        name: str,
        config: ServerConfig,
        root: Path,
        secrets: Secrets,
        timeout: float,
        on_tools: Callable[[tuple[ToolSpec, ...]], None],
    ) -> None:
        self._name, self._config, self._root, self._secrets = name, config, root, secrets
        self._timeout, self._on_tools = timeout, on_tools
        self._start_seconds = max(timeout, MIN_START_SECONDS)
        self._client: Client | None = None
        self._stdio: StdioTransport | None = None
        self._failure = "it was closed while it started"
        self._calls = 0
        self._is_retired = False
        self._is_in_doubt = False
        self._started = asyncio.Event()
        self._must_end = asyncio.Event()
        self._list_is_stale = asyncio.Event()
        self._list_is_current = asyncio.Event()
        self.loop = asyncio.get_running_loop()
        # The task outlives the turn that starts it, and must not keep that turn's context.
        self.task = self.loop.create_task(self._own(), context=contextvars.Context())
        self.task.add_done_callback(lambda _: self._started.set())

    @property
    def is_usable(self) -> bool:
        """Whether it is starting or open, as far as can be told without asking the server."""
        if self.task.done() or self._is_retired or self.loop is not asyncio.get_running_loop():
            return False
        if self._client is None:
            return True
        has_exited = self._stdio is not None and self._stdio.exit_status() is not None
        return not (has_exited or self._must_end.is_set())

    @property
    def has_started(self) -> bool:
        return self._client is not None

    async def started(self) -> None:
        """Wait until the tools are listed. A ConfigError says why they will not be."""
        await self._started.wait()
        if self._client is None:
            raise ConfigError(self._report("cannot start", self._failure))

    async def responds(self) -> bool:
        """False if a call has timed out, and the server now answers nothing at all."""
        if self._is_in_doubt:
            try:
                await self.list_again(PROMPT_SECONDS)
            except ConfigError:
                return False
            self._is_in_doubt = False
        return True

    async def list_again(self, seconds: float | None = None) -> None:
        assert self._client
        with Exchange(self._secrets) as exchange:
            try:
                async with asyncio.timeout(seconds or self._start_seconds):
                    await self._list(self._client)
            except Exception as error:
                reason = failures.explain(error, exchange)
                raise ConfigError(self._report("did not list its tools", reason)) from None

    async def call(self, tool: str, arguments: Json) -> str:
        assert self._client
        self._calls += 1
        try:
            with Exchange(self._secrets) as exchange:
                async with asyncio.timeout(self._timeout):
                    result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            raise await self._call_error(error, exchange) from None
        finally:
            self._calls -= 1
            if self._is_retired and not self._calls:
                self._must_end.set()
        if not self._list_is_current.is_set():
            # The call changed the tools, and the turn's next step should have the new ones.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._list_is_current.wait(), PROMPT_SECONDS)
        text = result_text(result)
        if result.is_error:
            raise ToolError(self._secrets.redact(text) or "the tool failed, and gave no reason")
        return text

    def retire(self) -> None:
        """Take no more calls, and end after those that are running."""
        self._is_retired = True
        if not self._calls:
            self.end()

    def end(self) -> None:
        """Begin to end now. This may be called from another event loop."""
        self._is_retired = True
        if self._stdio:
            self._stdio.release()
        with suppress(RuntimeError):  # Its loop is closed.
            self.loop.call_soon_threadsafe(self._stop)

    def _stop(self) -> None:
        self._must_end.set()
        if self._client is None and not self.task.cancelling():
            self.task.cancel()

    async def _own(self) -> None:
        # Many older servers exit or fall silent at the newer revision's first request, whereas
        # a server of only the newer one refuses a handshake. Over HTTP, both kinds answer.
        modes = ["legacy", "auto"] if self._config.command else ["auto"]
        for mode in modes:
            with Exchange(self._secrets) as exchange:
                try:
                    await self._serve(mode)
                    return
                except Exception as group:
                    error = failures.innermost(group)
            self._failure = failures.explain(error, exchange)
            if isinstance(error, TimeoutError):
                self._failure = f"no answer in {self._start_seconds:g} s"
            if self._client or self._is_retired or not failures.is_an_answer(error, exchange):
                return

    async def _serve(self, mode: str) -> None:
        self._must_end.clear()
        if self._config.command:
            self._stdio = StdioTransport(self._config, self._root, self._must_end.set)
        client = Client(
            self._stdio.streams() if self._stdio else http_streams(self._config),
            mode=mode,
            client_info=_IDENTITY,
            message_handler=self._on_message,
            cache=None,
            validate_tool_results=False,
        )
        async with (
            asyncio.timeout(self._start_seconds) as deadline,
            client,
            asyncio.TaskGroup() as group,
        ):
            await self._list(client)
            deadline.reschedule(None)
            self._client = client
            self._started.set()
            helpers = [group.create_task(self._follow()), group.create_task(self._listen(client))]
            try:
                await self._must_end.wait()
            finally:
                self._is_retired = True
                for helper in helpers:
                    helper.cancel()
                if not self._stdio:
                    deadline.reschedule(self.loop.time() + PROMPT_SECONDS)

    async def _list(self, client: Client) -> None:
        self._list_is_stale.clear()
        tools: dict[str, types.Tool] = {}
        cursor: str | None = None
        cursors: set[str | None] = set()
        while cursor not in cursors:
            cursors.add(cursor)
            try:
                page = await client.list_tools(cursor=cursor)
            except MCPError as error:
                if error.code == types.METHOD_NOT_FOUND and not client.server_capabilities.tools:
                    break
                raise
            tools.update((tool.name, tool) for tool in page.tools if is_callable(tool))
            cursor = page.next_cursor or None
        self._on_tools(tuple(tool_spec(tool, self._secrets) for tool in tools.values()))
        if not self._list_is_stale.is_set():
            self._list_is_current.set()

    async def _on_message(self, message: IncomingMessage) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._note_change()

    def _note_change(self) -> None:
        self._list_is_current.clear()
        self._list_is_stale.set()

    async def _follow(self) -> None:
        """List the tools when the server says that they changed, and hourly in case it cannot."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RELIST_SECONDS):
                    await self._list_is_stale.wait()
            try:
                await self.list_again()
            except ConfigError as error:
                log.debug("%s", error)
                self._list_is_current.set()

    async def _listen(self, client: Client) -> None:
        """Ask to hear of changes. A server of an older revision tells of them unasked."""
        tools = client.server_capabilities.tools
        if client.session.discover_result is None or not (tools and tools.list_changed):
            return
        while True:
            with suppress(Exception), Exchange(self._secrets):
                async with client.listen(tools_list_changed=True) as changes:
                    self._list_is_stale.set()  # They may have changed before we listened.
                    async for _ in changes:
                        self._note_change()
            await asyncio.sleep(_RELISTEN_SECONDS)

    async def _call_error(self, error: Exception, exchange: Exchange) -> ToolError:
        if isinstance(error, TimeoutError):
            self._is_in_doubt = True
            return ToolError(f"no answer in {self._timeout:g} s", "unknown")
        reason = failures.explain(error, exchange)
        if failures.was_not_taken(error, exchange):
            return NotTakenError(self._report("did not take the call", reason))
        if failures.is_an_answer(error, exchange):
            return ToolError(self._secrets.redact(str(error)))
        if self._stdio and self._must_end.is_set():
            await asyncio.wait([self.task], timeout=PROMPT_SECONDS)  # For its last words.
        report = self._report("failed during the call", reason)
        return ToolFaultError(report, failures.status_of(exchange))

    def _report(self, what: str, reason: str) -> str:
        """A failure in full, for the owner."""
        redact = self._secrets.redact
        where = redact(self._config.command or _host(self._config.url))
        report = f"MCP server '{self._name}' ({where}) {what}: {redact(reason)[:_SHOWN_CHARACTERS]}"
        if self._stdio is None:
            return report
        if status := self._stdio.exit_status():
            report += f" (exit status {status})" if status > 0 else f" (signal {-status})"
        if output := redact(self._stdio.output()).strip()[-_SHOWN_CHARACTERS:]:
            report += STDERR_FOLLOWS + output
        return report


def _host(url: str) -> str:
    """The part of a URL that holds no password or key."""
    return urlsplit(url).netloc.rpartition("@")[2]
