"""Starts the channels, restarts those that fail, reloads on SIGHUP and drains on SIGTERM."""

import asyncio
import os
import resource
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple, Protocol

from router.access.sender import listeners
from router.daemon.approvals import Approvals
from router.daemon.channels.http.channel import HttpChannel
from router.daemon.intake import Intake
from router.daemon.revocation import revoke
from router.errors import ConfigError, RouterError, log, missing_extra
from router.project import Project
from router.records.retention import prune
from router.secrets import MIN_SECRET_LENGTH
from router.storage import files, locks
from router.storage.threads import in_thread

FIRST_BACKOFF_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60
OPEN_FILES_WANTED = 16384
FOLLOW_SECONDS = 0.5
PRUNE_SECONDS = 6 * 3600
_Task = asyncio.Task[None]


class Channel(Protocol):
    """A source of messages, such as an HTTP server or a Telegram bot."""

    async def run(self, stopping: asyncio.Event) -> None:
        """Serve until `stopping` is set, then finish what was accepted."""

    async def abandon(self) -> None:
        """Leave whatever is still unfinished to a successor."""


class _Running(NamedTuple):
    """A channel being served. A reload restarts it only if its `connection` differs."""

    connection: object
    stopping: asyncio.Event
    task: _Task


def channel_faults(project: Project) -> Iterator[str]:
    """What would keep a channel from serving safely, each with its remedy."""
    channels = project.settings.channels
    tokens = (project.secrets.get(c.token_env) for c in channels.values() if c.token_env)
    bots = list(filter(None, (token.partition(":")[0] for token in tokens)))
    if len(bots) > len(set(bots)):
        yield "channels: two of them have the same Telegram bot; one bot has one channel"
    for name, channel in channels.items():
        variables = {f"tokens.{sender}": v for sender, v in channel.tokens.items()}
        variables |= {"token_env": channel.token_env} if channel.token_env else {}
        values = [project.secrets.get(variable) for variable in variables.values()]
        for (key, variable), value in zip(variables.items(), values, strict=True):
            if len(value) < MIN_SECRET_LENGTH:
                how = f"in the environment or .env, to {MIN_SECRET_LENGTH} characters or more"
                yield f"channels.{name}.{key}: set {variable}, {how}"
            elif values.count(value) > 1:
                yield f"channels.{name}.{key}: give each sender a token of their own"
        if name.startswith("telegram") and (advice := missing_extra(name, "telegram")):
            yield advice


def unreachable(project: Project) -> Iterator[str]:
    """Settings that are valid, but let nobody in."""
    groups = project.settings.peer_groups
    for name in project.settings.channels.keys() - {group.channel for group in groups.values()}:
        yield f"nobody can reach an agent on {name}: add a peer group for it"
    for name, group in groups.items():
        if group.approves and group.channel.startswith("telegram") and "*" in group.external_peers:
            yield f'peer_groups.{name}: "*" lets nobody approve on Telegram; list approvers by id'
        listening = listeners(project.registry.current(), group.channel)
        if not (group.approves or set(group.agents) & set(listening)):
            yield f"peer_groups.{name} reaches no agent: list {group.channel} in one's `channels`"


class Supervisor:
    """The daemon's main task."""

    def __init__(self, open_project: Callable[[], Project]) -> None:
        self._open_project = open_project
        self._intake = Intake(self._checked_project())
        self._approvals = Approvals(self._intake)
        self._running: dict[str, _Running] = {}
        self._leaving: set[_Task] = set()

    async def run(self) -> None:
        # Two daemons would answer the same stored messages. The lock ends with the process.
        lock = files.open_creating(self._intake.project.layout.daemon / "lock", os.O_RDWR)
        if not locks.try_lock(lock):
            raise ConfigError("another daemon is already serving this project")
        _allow_many_connections()
        signals: asyncio.Queue[int] = asyncio.Queue()
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
        self._start_channels()
        self._keep(following := asyncio.create_task(self._follow_memory()))
        self._keep(pruning := asyncio.create_task(self._prune()))
        while await signals.get() == signal.SIGHUP:
            self._reload()
        following.cancel()
        pruning.cancel()
        await self._drain(asyncio.create_task(signals.get()))

    def _checked_project(self) -> Project:
        project = self._open_project()
        if not project.settings.channels:
            advice = "add `channels` and `peer_groups` to reyn.yaml"
            raise ConfigError(f"there is nothing to serve: {advice}")
        if faults := list(channel_faults(project)):
            raise ConfigError("\n".join(faults))
        for warning in unreachable(project):
            log.warning("%s", warning)
        project.registry.keeps_last_valid = True
        return project

    def _reload(self) -> None:
        try:
            project = self._checked_project()
        except (RouterError, OSError) as error:
            self._serve(revoke(self._intake.project))
            log.warning("keeping the old settings: %s", error)
            log.warning("any access that the new files take away is gone; they grant none yet")
            return
        old = self._intake.project
        self._keep(asyncio.create_task(_close_after(old, set(self._intake.tasks))))
        self._serve(project)
        log.info("reloaded")

    def _serve(self, project: Project) -> None:
        self._intake.project = project
        project.secrets.update_exports()
        self._start_channels()

    async def _follow_memory(self) -> None:
        """Turns go on beside a bulk import only if their view of its layer is recent."""
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            for layer in self._intake.project.scopes.loaded_layers():
                with suppress(RouterError, OSError):  # The next turn to read it reports the fault.
                    await layer.follow()

    async def _prune(self) -> None:
        while True:
            project = self._intake.project
            try:
                await in_thread(prune, project.layout, project.settings.retention)
            except OSError as error:
                log.warning("old records cannot be deleted: %s", error)
            await asyncio.sleep(PRUNE_SECONDS)

    def _start_channels(self) -> None:
        project, before, self._running = self._intake.project, self._running, {}
        for name, settings in project.settings.channels.items():
            token = project.secrets.get(settings.token_env or "")
            connection = (settings.host, settings.port, settings.api_base, token)
            if name in before and before[name].connection == connection:
                self._running[name] = before.pop(name)
            else:
                stopping = asyncio.Event()
                # Its predecessor holds the port or the inbox until it has finished.
                earlier = [old.task for old in before.values() if old.connection == connection]
                earlier += [before[name].task] if name in before else []
                task = asyncio.create_task(self._supervise(name, stopping, earlier))
                self._running[name] = _Running(connection, stopping, task)
        for running in before.values():
            running.stopping.set()
            self._keep(running.task)

    async def _supervise(self, name: str, stopping: asyncio.Event, earlier: list[_Task]) -> None:
        await asyncio.gather(*earlier)
        channel, wait = None, FIRST_BACKOFF_SECONDS
        while not stopping.is_set():
            started = time.monotonic()
            try:
                channel = channel or self._new_channel(name)
                await channel.run(stopping)
            except Exception as error:  # Whatever it was, the other channels go on.
                if time.monotonic() - started > MAX_BACKOFF_SECONDS:
                    wait = FIRST_BACKOFF_SECONDS
                reason = self._intake.project.secrets.redact(str(error) or type(error).__name__)
                log.warning("%s failed, and restarts in %g s: %s", name, wait, reason)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopping.wait(), wait)
                wait = min(2 * wait, MAX_BACKOFF_SECONDS)
        if channel:
            await channel.abandon()

    def _new_channel(self, name: str) -> Channel:
        if name.startswith("http"):
            return HttpChannel(name, self._intake, self._approvals)
        from router.daemon.channels.telegram.channel import TelegramChannel

        return TelegramChannel(name, self._intake, self._approvals)

    async def _drain(self, second_signal: asyncio.Task[int]) -> None:
        intake = self._intake
        intake.closing = True
        log.info("stopping; accepted messages to finish: %d", len(intake.tasks))
        for running in self._running.values():
            running.stopping.set()
        work = [*intake.tasks, *self._leaving, *(c.task for c in self._running.values())]
        finished = asyncio.create_task(asyncio.wait(work))
        ends, seconds = [finished, second_signal], intake.project.settings.daemon.drain_seconds
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if late := list(intake.tasks):
            log.warning("accepted messages given up: %d", len(late))
            for task in late:
                task.cancel()
            await asyncio.wait([finished], timeout=1)  # Time to tell their senders.
        for task in work:
            task.cancel()
        await finished
        await intake.project.aclose()

    def _keep(self, task: _Task) -> None:
        self._leaving.add(task)
        task.add_done_callback(self._leaving.discard)


async def _close_after(project: Project, turns: set[asyncio.Task[object]]) -> None:
    try:
        if turns:
            await asyncio.wait(turns)
    finally:
        await project.aclose()


def _allow_many_connections() -> None:
    """Each conversation in flight holds two sockets, and the usual limit is 1,024 files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES_WANTED if hard == resource.RLIM_INFINITY else min(OPEN_FILES_WANTED, hard)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
