"""One turn's view of its conversation, summarised when it has grown past the budget."""

import logging
from contextlib import closing

import msgspec

from router.agents.profile import Profile
from router.errors import ConfigError, ContextOverflowError, DecisionError, ModelError
from router.journal.history import GivenHistory, History, Line
from router.messages import Json, Message, Request
from router.phase.ask import Caller
from router.phase.summary import summarise
from router.session.resources import Resources
from router.session.window import Window, cost, messages, older_part, summary_tokens, window

log = logging.getLogger("router")

# One summary reads at most this many budgets, so a long history from elsewhere costs one call.
BUDGETS_READ = 4
MAX_PARTS = 16
# Leaves room for a model that runs over, and for the cautious count of tokens.
_TOKENS_ALLOWED_A_WORD = 4


class Recollection:
    def __init__(
        self, resources: Resources, profile: Profile, history: History | GivenHistory
    ) -> None:
        self._resources = resources
        self._profile = profile
        self._history = history
        self._max_messages = resources.settings.chat.max_history_messages
        self._budget = resources.model(profile, resources.classify).budget.history
        self._windows: dict[int, Window] = {}

    def window(self, tokens: int | None = None) -> Window:
        """Read once, so that every phase of the turn sees the same history."""
        tokens = self._budget if tokens is None else tokens
        if tokens not in self._windows:
            with closing(self._history.newest_first()) as lines:
                self._windows[tokens] = window(lines, tokens, self._max_messages)
        return self._windows[tokens]

    async def compact(self, caller: Caller, chain_id: str) -> bool:
        """Summarise the older part if it no longer fits. False if that was tried and failed."""
        shown = self.window()
        summarises = self._max_messages is None and isinstance(self._history, History)
        if not summarises or not shown.overflows or shown.summary_failed_lately:
            return True
        try:
            text, meta = await self._summarise(caller)
        except (ModelError, DecisionError, ConfigError) as error:
            log.warning("older messages are left out until they can be summarised: %s", error)
            caller.emit("compaction_failed", error=str(error))
            return False
        self._history.append([Line("summary", text, meta={"chain_id": chain_id, **meta})])
        self._windows.clear()
        caller.emit("history_compacted", **meta)
        return True

    async def _summarise(self, caller: Caller) -> tuple[str, Json]:
        """A model with a small context gets the oldest part alone, and the rest in later turns."""
        spec, parts = self._resources.model(self._profile, self._resources.compact), 1
        while True:
            request, meta = self.summary_request(parts)
            try:
                return await summarise(caller, spec, request, summary_tokens(self._budget)), meta
            except ContextOverflowError:
                if (parts := 2 * parts) > MAX_PARTS:
                    raise

    def summary_request(self, parts: int = 1) -> tuple[Request, Json]:
        """The request for a summary, and what its history line will say that it covers."""
        resources, tokens = self._resources, summary_tokens(self._budget)
        backlog = self.window(BUDGETS_READ * self._budget)
        older = older_part(backlog.lines, tokens) or backlog.lines
        if parts > 1:
            older = older_part(older, sum(map(cost, older)) * (parts - 1) // parts) or older
        meta: Json = {"covers_through_seq": older[-1].seq if older else 0}
        if backlog.overflows or backlog.has_gap:
            meta["has_gap"] = True
        phase, name = resources.compact, self._profile.name
        spec = resources.model(self._profile, phase)
        variables = {
            "chat_id": name,
            "summary": backlog.summary,
            "history": msgspec.to_builtins(messages(older)),
            "max_words": tokens // _TOKENS_ALLOWED_A_WORD,
            "small_model": spec.small,
        }
        asked = Message("user", resources.prompts.render(phase.prompt, variables))
        return spec.request(name, phase.name, (asked,)), meta
