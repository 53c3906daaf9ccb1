"""Times warm turns and a hand edit in one project: python memory_turns.py PROJECT BASE_URL"""

import asyncio
import json
import statistics
import sys
import time
from pathlib import Path

import harness
import past

from router import Project

MESSAGES = {
    "plain_ms": harness.PROMPTS["plain"],
    "matching_ms": "who is in charge of the Oslo migration in March?",
    "saving_ms": harness.PROMPTS["remember"],
}


async def measure(root: Path, url: str) -> dict[str, float]:
    figures = {"request_bytes": 0}
    async with Project.open(root) as project:
        session = project.session()
        for name, text in MESSAGES.items():
            samples = []
            for number in range(200):
                before, started = harness.server_stats(url), time.perf_counter()
                result = await session.send(f"{text} {number}")
                samples.append((time.perf_counter() - started) * 1000)
                assert result.ok and harness.REPLY_MARK in result.text
                if result.usage.model_calls == 1:
                    size = harness.server_stats(url)["request_bytes"] - before["request_bytes"]
                    figures["request_bytes"] = max(figures["request_bytes"], size)
            figures[name] = statistics.median(samples[harness.WARM_UP_TURNS :])
        session.preview("otters")
        past.write_entry(root, "user_preferences", "Preferences", "The user now keeps otters")
        started = time.perf_counter()
        while "keeps otters" not in session.preview("otters")[0].prompt:
            await asyncio.sleep(0.005)
        figures["hand_edit_ms"] = (time.perf_counter() - started) * 1000
    return figures


if __name__ == "__main__":
    print(json.dumps(asyncio.run(measure(Path(sys.argv[1]), sys.argv[2]))))
