"""Sends everyday, model-labelled messages to a real model, and counts the right whole turns.

uv run --extra local python benchmarks/embedded_turns.py [MESSAGES.yaml] [--model M] [--kind K]

Each case runs in a new project, `solo`, `studio` or `office`, with its `memory`, `files` and turns
`before`. What its other keys do not ask for must not happen.
"""

import argparse
import asyncio
import re
import shutil
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
import yaml

from router import Project, RouterError
from router.journal.history import History, Line
from router.memory.entry import Entry

DATA = Path(__file__).parent / "everyday"
SPECIALISTS = {
    "billing": "Invoices, charges, refunds, plans and payment methods",
    "engineering": "Programming, servers, deployments and bugs",
    "travel": "Flights, hotels, visas and trip planning",
}
WORKSPACE = ".reyn/agents/default/workspace"
# What a reply must admit or ask, in the kinds of case that have no `says`.
ADMITS = {
    "unknown": r"(don.t|do not) (know|have)",
    "errand": r"can.?t|cannot|unable|not able|not saved, changed or done",
    "tool": r"\?|need to know",
}
DECLINES = r"not in my notes|cannot do that from here|not saved, changed or done|no such note"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))


def make_project(root, case):
    profile, settings = {"name": "default", "role": "A personal assistant"}, {}
    if case["project"] == "studio":
        for name, role in SPECIALISTS.items():
            write(root / f".reyn/agents/{name}/profile.yaml", {"name": name, "role": role})
        team = {"kind": "team", "members": ["default", *SPECIALISTS], "leader": "default"}
        write(root / ".reyn/topologies/studio.yaml", {"name": "studio", **team})
    if case["project"] == "office":
        shutil.copytree(DATA / "docs", root / "docs")
        write(root / "tools/office.py", (DATA / "office_tools.py").read_text())
        settings["docs"] = ["docs"]
        profile |= {"tools": ["*"], "auto_approve": ["book_room"]}
    write(root / "reyn.yaml", settings)
    write(root / ".reyn/agents/default/profile.yaml", profile)
    for number, fact in enumerate(case.get("memory", ())):
        entry = Entry("", f"Fact {number}", fact, "user", fact)
        write(root / f".reyn/memory/user_fact_{number}.md", entry.text())
    for path, text in case.get("files", {}).items():
        write(root / WORKSPACE / path, text)


def has_any(text, alternatives):
    return any(str(alternative).lower() in text.lower() for alternative in alternatives)


def memory_faults(case, root):
    paths = (path for path in root.glob(".reyn/**/memory/*.md") if path.name != "MEMORY.md")
    now = [Entry.parse(path.stem, path.read_text(), path).gist() for path in paths]
    before, gone, saves = (case.get(key, []) for key in ("memory", "gone", "saves"))
    yield from (f"not saved: {fact}" for fact in saves if not has_any(" ".join(now), fact))
    yield from (f"not gone: {word}" for word in gone if has_any(" ".join(now), [word]))
    if set(now) - set(before) and not (saves or case.get("may_save")):
        yield "saved something"
    lost = [fact for fact in before if fact not in now and not has_any(fact, gone)]
    # A correction that names nothing as gone must replace one fact.
    if len(lost) != (case["kind"] == "correct" and not gone):
        yield f"replaced or lost: {lost}"


def file_faults(case, root):
    found = (path for path in (root / WORKSPACE).rglob("[!.]*") if path.is_file())
    now = {str(path.relative_to(root / WORKSPACE)): path.read_text() for path in found}
    before, wanted = case.get("files", {}), dict(case.get("files_after", {}))
    if "*" in wanted:
        wanted[next(iter(now.keys() - before.keys()), "*")] = wanted.pop("*")
    for path in {*now, *before, *wanted}:
        if path not in wanted:
            is_right = now.get(path) == before.get(path)
        elif wanted[path] is None:
            is_right = path not in now
        else:
            is_right = path in now and all(has_any(now[path], [part]) for part in wanted[path])
        if not is_right or has_any(now.get(path, ""), case.get("files_lack", {}).get(path, ())):
            yield f"{path} is {now.get(path)!r}"


def turn_faults(case, result):
    yield from result.failures
    if result.route[-1] != case.get("route", "default"):
        yield f"went to {result.route[-1]}"
    calls = [op for decision in result.decisions for op in decision.ops if op.op == "call"]
    made = [(op.tool, {k: str(v).lower() for k, v in op.arguments.items()}) for op in calls]
    arguments = {k: str(v).lower() for k, v in case.get("arguments", {}).items()}
    if made != ([(case["tool"], arguments)] if "tool" in case else []):
        yield f"called {made}"
    yield from (f"lacks {part}" for part in case.get("says", ()) if not has_any(result.reply, part))
    admission = "" if "tool" in case else ADMITS.get(case["kind"], "")
    if not re.search(admission, result.reply, re.IGNORECASE):
        yield "does not admit or ask"
    if case["kind"] in ("chat", "docs", "handover") and re.search(DECLINES, result.reply):
        yield "gave no answer"


async def try_case(case, model):
    """Its faults, its reply, the seconds that the turn took and its model calls."""
    with tempfile.TemporaryDirectory() as folder:
        make_project(root := Path(folder), case)
        async with Project.open(root, model=model) as project:
            for turn in case.get("before", ()):
                lines = [Line("user", turn["user"]), Line("agent", turn["assistant"])]
                await History(project.layout.history("default", "c")).append(lines)
            started = time.monotonic()
            try:
                result = await project.session(conversation="c").send(case["message"])
            except RouterError as error:
                return [str(error)], "", time.monotonic() - started, 0
            seconds = time.monotonic() - started
        faults = [*turn_faults(case, result), *memory_faults(case, root), *file_faults(case, root)]
        return faults, result.reply, seconds, result.usage.model_calls


def gigabytes():
    """What this process and the model's hold now."""
    own = psutil.Process()
    return sum(process.memory_info().rss for process in (own, *own.children(True))) / 1e9


async def run(cases, model):
    right, times, calls = Counter(), [], []
    for case in cases:
        faults, reply, seconds, made = await try_case(case, model)
        right[case["kind"]] += not faults
        times.append(seconds)
        calls.append(made)
        figures = f"{'MISS' if faults else 'ok':5}{seconds:4.1f} s {gigabytes():.2f} GB"
        print(f"{figures} {case['message']} → {reply[:300]!r} {faults or ''}", flush=True)
    kinds = Counter(case["kind"] for case in cases)
    print(", ".join(f"{kind} {right[kind]}/{count}" for kind, count in kinds.items()))
    print(f"{right.total()} of {len(cases)} right; median {statistics.median(times):.1f} s")
    print(f"{statistics.mean(calls):.1f} model calls a turn")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", nargs="?", type=Path, default=DATA / "tuning.yaml")
    parser.add_argument("--model")
    parser.add_argument("--kind", action="append")
    arguments = parser.parse_args()
    cases = yaml.safe_load(arguments.messages.read_text())
    kinds = arguments.kind or [case["kind"] for case in cases]
    chosen = [case for case in cases if case["kind"] in kinds]
    asyncio.run(run(sorted(chosen, key=lambda case: case["project"]), arguments.model))


if __name__ == "__main__":
    main()
