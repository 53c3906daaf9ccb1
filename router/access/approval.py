"""Asking a person before an op has its effect."""

from collections.abc import Awaitable, Callable
from inspect import isawaitable

from msgspec import Struct

from router.text import Json


class Approval(Struct, frozen=True):
    """An op that waits for consent: the `path` that it would change, and its other `arguments`.

    `tool` is the tool that would be called, or else the op again. `user` is whose message it
    serves, on their `channel`; None is the owner. It can be answered until it `expires`.
    `path` is absolute, and `given_path` is as the model wrote it. `defaults` are the values that a
    tool will use for the arguments that were left out.
    """

    agent: str
    op: str
    path: str
    arguments: Json
    tool: str = ""
    user: str | None = None
    channel: str = ""
    conversation: str = ""
    id: str = ""
    expires: str = ""
    given_path: str = ""
    defaults: Json = {}

    @property
    def subject(self) -> str:
        """The file, or else the tool."""
        return self.path or self.tool

    @property
    def asker(self) -> str:
        """Whose message it serves, in words."""
        if self.user is None:
            return "the owner"
        return f"{self.user} on {self.channel}" if self.channel else self.user

    @property
    def all_arguments(self) -> Json:
        return {"path": self.path, **self.arguments} if self.path else self.arguments

    @property
    def text(self) -> str:
        """Every argument, each under its name unless it is a file's text."""
        named, values = len(self.arguments) > 1 or not self.path, self.arguments | self.defaults
        return "\n".join(f"{k}: {v}" if named else str(v) for k, v in values.items())

    def as_json(self) -> Json:
        """As commands and the daemon list it."""
        who = {"user": self.user, "channel": self.channel, "conversation": self.conversation}
        what = {"agent": self.agent, "tool": self.tool, "arguments": self.all_arguments}
        what |= {"defaults": self.defaults} if self.defaults else {}
        return {"id": self.id, **what, **who, "expires": self.expires}

    def is_same_op(self, other: "Approval") -> bool:
        same_tool = (self.agent, self.op, self.tool) == (other.agent, other.op, other.tool)
        return same_tool and self.all_arguments == other.all_arguments

    def is_twin_of(self, other: "Approval") -> bool:
        """Whether both ask for the same op, for one person in one conversation."""
        mine, theirs = ((a.channel, a.user, a.conversation) for a in (self, other))
        return mine == theirs and self.is_same_op(other)


class Verdict(Struct, frozen=True):
    """A person's answer to an approval."""

    approved: bool
    reason: str = ""


Approve = Callable[[Approval], bool | Awaitable[bool]]


async def is_granted(approve: Approve, approval: Approval) -> bool:
    answer = approve(approval)
    return bool(await answer if isawaitable(answer) else answer)
