"""The wrapper that charges each live call to the ledger, and keeps it within the caps."""

import asyncio
import math
import os
from contextlib import suppress

from msgspec.structs import replace

from router.errors import BudgetError, ContextOverflowError, ModelError, UnreachableError
from router.models.allowances import Allowances
from router.models.base import Completion, Request, TextSink, Usage, WrapperModel
from router.models.spend import LONGEST_ANSWER_TOKENS, Charge, Ledger, today
from router.models.wrappers import Stream
from router.storage.threads import in_thread
from router.text import estimate_tokens

# What a lost answer is taken to have held, until the model has given a whole one.
GUESSED_ANSWER_TOKENS = 300


class SpendingModel(WrapperModel):
    """A model whose calls are charged to the ledger, and held to what its caps afford.

    With no `allowances`, as in an evaluation, no call counts as a person's.
    `refused_limit` is the lowest limit on an answer's length that the endpoint did not take.
    """

    ledger: Ledger
    allowances: Allowances | None
    last_answer_tokens: int = 0
    refused_limit: float = math.inf

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        if not self.allowances:
            request = replace(request, person="")
        elif request.person and self.allowances.limits:
            await in_thread(self.allowances.check, self._charge(request, 1, 0))
        if not self.ledger.limits:
            return await self._charged(request, on_text)
        coming = self._charge(request, estimate_tokens(request.prompt), self.last_answer_tokens)
        needed = 0
        while True:
            async with self.ledger.reserved(coming, request.max_tokens, needed) as allowed:
                if allowed >= (request.max_tokens or LONGEST_ANSWER_TOKENS):
                    return await self._charged(request, on_text)
                completion = await self._limited(request, on_text, allowed)
            # The model's own limit, or its context, may have cut it well before ours.
            written = Usage.billed(request, completion).output_tokens
            is_long = written > allowed // 2 and allowed < self.refused_limit
            if not (completion.finish_reason == "length" and is_long):
                return completion
            if on_text and completion.text:  # A stream cannot start again.
                cut = f"the answer was cut off at {allowed:,} tokens"
                raise BudgetError(f"{cut}, to stay within a cap in `cost`; see `reyn cost`")
            needed = min(2 * allowed, request.max_tokens or LONGEST_ANSWER_TOKENS)

    async def _limited(self, request: Request, on_text: TextSink | None, limit: int) -> Completion:
        """An endpoint refuses a limit above its model's own, which then bounds the answer."""
        if limit < self.refused_limit:
            stream = Stream(on_text)
            try:
                return await self._charged(replace(request, max_tokens=limit), stream.sink)
            except ModelError as error:
                refused = error.status in (400, 422) or isinstance(error, ContextOverflowError)
                if request.max_tokens or stream.started or not refused:
                    raise
        completion = await self._charged(request, on_text)
        self.refused_limit = min(self.refused_limit, limit)
        return completion

    async def _charged(self, request: Request, on_text: TextSink | None) -> Completion:
        pieces: list[str] = []

        def relay(text: str) -> None:
            pieces.append(text)
            if on_text:
                on_text(text)

        try:
            completion = await self.wrapped.complete(request, relay if on_text else None)
        except BaseException as error:
            if pieces or _may_be_billed(error):
                with suppress(OSError):  # The first fault is the one to report.
                    self._record(self._estimate(request, "".join(pieces)))
            raise
        usage = Usage.billed(request, completion)
        self.last_answer_tokens = usage.output_tokens
        self._record(self._charge(request, usage.input_tokens, usage.output_tokens))
        return completion

    def _record(self, charge: Charge) -> None:
        self.ledger.record(charge)
        if charge.person and self.allowances and self.allowances.limits:
            self.allowances.record(charge)

    def _estimate(self, request: Request, arrived: str) -> Charge:
        """The charge for a call that gave no whole answer."""
        guess = self.last_answer_tokens or GUESSED_ANSWER_TOKENS
        written = estimate_tokens(arrived) if arrived else min(guess, request.max_tokens or guess)
        return self._charge(request, estimate_tokens(request.prompt), written)

    def _charge(self, request: Request, read: int, written: int) -> Charge:
        name, price, id = self.spec.name, self.spec.price, os.urandom(4).hex()
        return Charge(today(), request.agent, name, read, written, price, id, request.person)


def _may_be_billed(error: BaseException) -> bool:
    """Whether the model may have worked on a call: it was given up, broke off or timed out."""
    if isinstance(error, UnreachableError | ContextOverflowError):
        return False
    if isinstance(error, ModelError):
        return error.status in (None, 200, 408, 504)
    return isinstance(error, asyncio.CancelledError)
