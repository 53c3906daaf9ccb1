"""Times `reyn eval` on 1,000 cases beside 1,000 bare calls of the openai SDK."""

import subprocess
import tempfile
from pathlib import Path

from processes import install_project, interleaved, model_server

CASES = 1000
SDK = f"""
import asyncio, sys
from openai import AsyncOpenAI

async def main():
    client, numbers = AsyncOpenAI(base_url=sys.argv[1], api_key="unused"), iter(range({CASES}))
    async def work():
        for number in numbers:
            messages = [{{"role": "user", "content": f"hello {{number}}"}}]
            await client.chat.completions.create(model="gpt-6-luna", messages=messages)
    await asyncio.gather(*(work() for _ in range(int(sys.argv[2]))))
    print("accuracy is not measured")

asyncio.run(main())
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, model_server() as url:
        root = Path(folder)
        installed = install_project(root / "venv")
        reyn = [installed / "reyn", "--project", root]
        subprocess.run([*reyn, "init", "--model", "gpt-6-luna", "--api-base", url], check=True)
        for number in range(10):
            new = [*reyn, "agent", "new", f"a{number}", "--role", f"Subject {number}"]
            subprocess.run(new, check=True, capture_output=True)
        rows = "".join(f"hello {number},default\n" for number in range(CASES))
        (root / "cases.csv").write_text(f"message,route\n{rows}")
        commands = {
            "reyn eval": [*reyn, "eval", root / "cases.csv", "--no-cache"],
            "openai, one at a time": [installed / "python", "-c", SDK, url, "1"],
            "openai, 8 at a time": [installed / "python", "-c", SDK, url, "8"],
        }
        for name, timing in interleaved(commands, 5, "accuracy").items():
            print(f"| {name} | {timing['exit_ms'] / 1000:.2f} s |")
