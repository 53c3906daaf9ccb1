"""Sends labelled messages through examples/studio on a real model, and counts the right outcomes.

uv run --extra local python benchmarks/embedded_turns.py [MESSAGES.yaml] [--model M]
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from pathlib import Path

import yaml

from router import Project, RouterError

HERE = Path(__file__).parent


def is_right(case, result):
    """`route`, `saves`, `writes` and `reads` say what must happen; nothing else may."""
    saved = " ".join(r.memory.description for r in result.op_results if r.memory).lower()
    ops = [op for decision in result.decisions for op in decision.ops]
    written = " ".join(getattr(op, "content", "") for op in ops).lower()
    wanted_ops = [(op, case[f"{op}s"]) for op in ("write", "read") if f"{op}s" in case]
    reply = result.reply.lower()
    return (
        result.ok
        and result.route[-1] == case.get("route", "default")
        and (case["saves"] in saved if "saves" in case else not saved)
        and [(op.op, op.path) for op in ops] == wanted_ops
        and case.get("content", "") in written
        and case.get("says", "") in reply
        and not any(word in reply for word in case.get("never_says", ()))
    )


async def run(cases, model):
    right = 0
    with tempfile.TemporaryDirectory() as folder:
        private = shutil.ignore_patterns("memory", "workspace", "conversations", "*.jsonl")
        root = shutil.copytree(HERE.parent / "examples/studio", f"{folder}/p", ignore=private)
        async with Project.open(root, model=model) as project:
            for number, case in enumerate(cases):
                session = project.session(conversation=case.get("conversation", f"c{number}"))
                started = time.monotonic()
                try:
                    result = await session.send(case["message"])
                    verdict = "ok" if is_right(case, result) else "MISS"
                    done = [
                        (r.op, r.memory.description if r.memory else r.path)
                        for r in result.op_results
                    ]
                    outcome = f"{result.text[:110]!r} {done[:1] or ''}"
                except RouterError as error:
                    verdict, outcome = "ERROR", error
                right += verdict == "ok"
                seconds = time.monotonic() - started
                print(f"{verdict:5}{seconds:3.0f}s {case['message']} → {outcome}", flush=True)
    print(f"{right} of {len(cases)} right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", nargs="?", type=Path, default=HERE / "embedded_turns.yaml")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    asyncio.run(run(yaml.safe_load(arguments.messages.read_text()), arguments.model))
