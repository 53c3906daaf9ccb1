"""The child process in which mistral.rs runs: python -m router.models.embedded.engine FOLDER

Each line on stdin is a request. The chunks of its answer follow on stdout, one a line, and then
an empty line. An empty line on stdin cuts the answer short.
"""

import json
import select
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mistralrs

from router.text import Json

_COUNTS = ("prompt_tokens", "completion_tokens")


def _answer(runner: Any, request: Json) -> Iterator[Json]:
    try:
        options = {"model": "default", "stream": True, "enable_thinking": False, **request}
        native = mistralrs.ChatCompletionRequest(**options)
        for chunk in runner.send_chat_completion_request(native):
            choice, usage = chunk.choices[0], chunk.usage
            delta = {"content": choice.delta.content}
            part = {"delta": delta, "finish_reason": choice.finish_reason}
            counts = usage and {key: getattr(usage, key) for key in _COUNTS}
            yield {"choices": [part], "usage": counts}
    except ValueError as error:
        yield {"error": {"message": str(error), "code": 400}}


def _serve(folder: Path) -> None:
    shards = sorted(str(path) for path in folder.glob("*.uqff"))
    which: Any = mistralrs.Which.Plain(model_id=str(folder), from_uqff=shards)
    runner = mistralrs.Runner(which, token_source="none")
    for line in sys.stdin:
        if line.strip():
            for chunk in _answer(runner, json.loads(line)):
                print(json.dumps(chunk), flush=True)
                if select.select([sys.stdin], [], [], 0)[0]:
                    break
            print(flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
