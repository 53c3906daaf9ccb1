"""`GET /v1/approvals` and `POST /v1/approvals/ID`."""

import msgspec
from aiohttp import web

from router.access.approval import Verdict
from router.access.sender import Sender
from router.daemon.approvals import Approvals, require_approver
from router.daemon.channels.http.wire import Refusal, json_response, read_body
from router.storage.threads import in_thread


class _Body(msgspec.Struct):
    approved: bool
    reason: str | None = None


async def list_approvals(approvals: Approvals, sender: Sender) -> web.Response:
    waiting = await approvals.waiting(sender)
    listed = await in_thread(lambda: [approval.as_json() for approval in waiting])
    return json_response({"object": "list", "data": listed})


async def answer_approval(
    approvals: Approvals, sender: Sender, request: web.Request
) -> web.Response:
    require_approver(sender)
    id, body = request.match_info["id"], await read_body(request, _Body)
    answered = approvals.answer(id, Verdict(body.approved, body.reason or ""), sender)
    if (outcome := await answered.outcome()).fault:
        raise Refusal.of(outcome)
    head = {"id": id, "object": "approval.answer", "approved": body.approved}
    turn = {"reply": outcome.reply, "failures": outcome.failures, "pending": outcome.pending}
    return json_response(head | turn | {"text": outcome.text})
