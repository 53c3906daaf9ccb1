"""A turn as an async iterator."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any, Self

from router.models.base import TextSink
from router.session.result import TurnResult

Send = Callable[[TextSink], Coroutine[Any, Any, TurnResult]]


class TurnStream:
    """The pieces of a turn's `text`, notices and failures included. At their end it has a `result`.

    The turn starts when the first piece is asked for, and is cancelled if the rest are abandoned.
    """

    def __init__(self, send: Send) -> None:
        # The generator must not refer to this object, or dropping that would not end the turn.
        self._results: list[TurnResult] = []
        self._pieces = _pieces(send, self._results)

    @property
    def result(self) -> TurnResult | None:
        return next(iter(self._results), None)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        return await anext(self._pieces)

    async def aclose(self) -> None:
        await self._pieces.aclose()


async def _pieces(send: Send, results: list[TurnResult]) -> AsyncGenerator[str]:
    written: asyncio.Queue[str | None] = asyncio.Queue()
    turn, shown = asyncio.create_task(send(written.put_nowait)), []
    turn.add_done_callback(lambda _: written.put_nowait(None))
    try:
        while (piece := await written.get()) is not None:
            shown.append(piece)
            yield piece
    finally:
        if turn.cancel():
            await asyncio.wait([turn])
    results.append(result := turn.result())
    # A reply that was withdrawn after it began to stream is followed by the whole outcome.
    rest = result.text.removeprefix(so_far := "".join(shown))
    if rest:
        yield rest if result.text.startswith(so_far) else f"\n\n{rest}"
