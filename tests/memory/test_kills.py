import json
import os
import random
import signal
import subprocess
import sys
import time

from tests.support import CHECKOUT, json_lines, printed, read

# Each life is a fork, which spares hundreds of start-ups. It prints its id, then each reply.
WRITER = """
import asyncio, itertools, os, sys
from router import Project
from router.testing import ScriptedModel, reply

def save(request):
    text = request.messages[-1].content.rpartition("\\n")[2]
    body = "x" * 9000 + "END"
    facts = [{"name": name, "description": text, "body": body} for name in (text, "Latest")]
    return reply(f"saved {text}", remember=facts)

async def live(tag):
    async with Project.open(sys.argv[1], model=ScriptedModel(save)) as project:
        for number in itertools.count():
            result = await project.session().send(f"{tag}n{number}")
            os.write(1, f"{result.text}\\n".encode())

for tag in sys.stdin:
    if not (child := os.fork()):
        asyncio.run(live(tag.strip()))
    os.write(1, f"pid {child}\\n".encode())
    os.waitpid(child, 0)
    os.write(1, b"dead\\n")
"""


def test_kill_9_at_random_points_of_two_writers_loses_nothing_acknowledged(reyn):
    reyn.settings(chat={"max_history_messages": 4})
    chance, acknowledged = random.Random(7), []
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [sys.executable, "-c", WRITER, reyn.root]
    writers = [subprocess.Popen(command, cwd=CHECKOUT, **options) for _ in range(2)]

    def read_until(writer, start):
        while not (line := writer.stdout.readline()).startswith(start):
            assert line.startswith("saved "), line
            acknowledged.append(line.split()[1])
        return line.split()[-1]

    try:
        for life in range(25):
            for number, writer in enumerate(writers):
                writer.stdin.write(f"w{number}life{life}\n")
            children = [int(read_until(writer, "pid")) for writer in writers]
            try:
                for writer in writers * 4:
                    acknowledged.append(read_until(writer, "saved "))
            finally:
                for child in children:
                    time.sleep(chance.random() * 0.01)
                    os.kill(child, signal.SIGKILL)
            for writer in writers:
                read_until(writer, "dead")
    finally:
        for writer in writers:
            writer.communicate(timeout=30)

    entries = json.loads(printed(reyn, "memory", "list", "--json"))
    assert len(acknowledged) >= 200
    assert {entry["name"] for entry in entries} >= set(acknowledged)
    assert all(entry["body"].endswith("END") for entry in entries)
    assert len(entries) == len(list(reyn.root.glob(".reyn/memory/user_*.md")))
    assert read(reyn, ".reyn/memory/MEMORY.md").splitlines()[2:] == [
        "- [{name}]({slug}.md) — {description}".format(**entry) for entry in entries
    ]
    assert not list(reyn.root.glob(".reyn/memory/*.bak"))
    history = json_lines(reyn, ".reyn/agents/default/history.jsonl")
    assert [line["seq"] for line in history] == list(range(1, len(history) + 1))
    assert {line["text"] for line in history} >= {f"saved {text}" for text in acknowledged}
