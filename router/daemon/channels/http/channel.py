"""The HTTP server: its routes, and who each request is from."""

import asyncio
from collections import Counter
from hashlib import sha256

from aiohttp import web
from aiohttp.typedefs import Handler

from router import errors
from router.access.sender import Sender
from router.daemon.approvals import Approvals, NotApproverError
from router.daemon.channels.http.approvals import answer_approval, list_approvals
from router.daemon.channels.http.chat import Completions
from router.daemon.channels.http.wire import MAX_BODY_BYTES, STATUS_OF, Refusal, json_response
from router.daemon.intake import BusyError, Intake
from router.daemon.retries import KeyReusedError, Retries
from router.errors import log
from router.secrets import MIN_SECRET_LENGTH

DEFAULT_PORT = 8765
# Longer than the 60 s for which proxies usually keep a connection that they may use again.
IDLE_SECONDS = 75


class HttpChannel:
    """An HTTP server that speaks OpenAI's chat completions."""

    def __init__(self, name: str, intake: Intake, approvals: Approvals) -> None:
        self._name = name
        self._intake = intake
        self._retries = Retries(intake)
        self._completions = Completions(intake, self._retries)
        self._approvals = approvals
        self._senders: tuple[object, dict[bytes, str]] = None, {}

    async def run(self, stopping: asyncio.Event) -> None:
        settings = self._intake.project.settings
        channel = settings.channels[self._name]
        app = web.Application(middlewares=[self._errors], client_max_size=MAX_BODY_BYTES)
        app.router.add_get("/health", self._health)
        app.router.add_get("/v1/models", self._models)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/v1/approvals", self._list_approvals)
        app.router.add_post("/v1/approvals/{id}", self._answer_approval)
        drain = settings.daemon.drain_seconds + 1
        runner = web.AppRunner(
            app, access_log=None, keepalive_timeout=IDLE_SECONDS, shutdown_timeout=drain
        )
        await runner.setup()
        sweeping = asyncio.create_task(self._retries.sweep())
        try:
            port = DEFAULT_PORT if channel.port is None else channel.port
            await web.TCPSite(runner, channel.host, port, backlog=2048).start()
            log.info("%s: listening on http://%s:%d/v1", self._name, *runner.addresses[0][:2])
            await stopping.wait()
        finally:
            sweeping.cancel()
            await runner.cleanup()

    async def abandon(self) -> None:
        """Nothing outlives its request."""

    @web.middleware
    async def _errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except Refusal as refusal:
            return refusal.response
        except (BusyError, NotApproverError, errors.NotWaitingError) as error:
            return Refusal(str(error), *STATUS_OF[type(error)]).response
        except KeyReusedError:
            reason = "this Idempotency-Key was first sent with another request"
            return Refusal(reason, 422, "idempotency_key_reused").response
        except web.HTTPException as error:
            return Refusal(error.reason, error.status).response
        except errors.RouterError as error:
            log.warning("%s: %s", self._name, error)
            return Refusal("the project needs mending; see the log", 503, "misconfigured").response

    async def _health(self, request: web.Request) -> web.Response:
        return json_response({"status": "ok"})

    async def _models(self, request: web.Request) -> web.Response:
        agents = self._intake.agents_for(self._sender(request))
        models = [{"id": a, "object": "model", "created": 0, "owned_by": "reyn"} for a in agents]
        return json_response({"object": "list", "data": models})

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        return await self._completions.complete(request, self._sender(request))

    async def _list_approvals(self, request: web.Request) -> web.Response:
        return await list_approvals(self._approvals, self._sender(request))

    async def _answer_approval(self, request: web.Request) -> web.Response:
        return await answer_approval(self._approvals, self._sender(request), request)

    def _sender(self, request: web.Request) -> Sender:
        """Tokens are looked up by their hash, so the time taken says nothing about them."""
        project = self._intake.project
        if self._senders[0] != (source := (project, project.secrets.from_file)):
            tokens = project.settings.channels.get(self._name)
            values = {s: project.secrets.get(v) for s, v in tokens.tokens.items()} if tokens else {}
            holders = Counter(values.values())
            usable = (
                s for s, v in values.items() if holders[v] == 1 and len(v) >= MIN_SECRET_LENGTH
            )
            self._senders = source, {_digest(values[sender]): sender for sender in usable}
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (name := self._senders[1].get(_digest(token.strip()))):
            raise Refusal("a valid bearer token is needed", 401, "invalid_api_key")
        if not (sender := self._intake.sender(self._name, name)).groups:
            raise Refusal("no peer group admits this sender", 403, "permission_denied")
        return sender


def _digest(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()
