"""Seeded memory entries and history lines, for projects that have been in use for years."""

import json
import random
from pathlib import Path

PEOPLE = "Amara Bo Chen Dara Eli Fatima Goran Hana Ivo Jun Kofi Lena Mateo Noor Omar Pia".split()  # noqa: SIM905
THINGS = """budget roadmap invoice migration audit workshop contract survey prototype newsletter
backup licence inventory playlist garden bicycle recipe insurance webinar dashboard""".split()  # noqa: SIM905
PLACES = "Oslo Lima Cairo Hanoi Quito Perth Turin Accra Leeds Kobe".split()  # noqa: SIM905
MONTHS = "January March April June July September October December".split()  # noqa: SIM905
FORMS = [
    ("project", "{person} is in charge of the {place} {thing}, due in {month}"),
    ("project", "The {thing} for {place} was moved to {month} at {person}'s request"),
    ("reference", "Notes on the {place} {thing} are in folder {number}"),
    ("user", "The user met {person} in {place} to discuss the {thing}"),
    ("user", "The user wants to finish the {thing} with {person} by {month}"),
    ("feedback", "Ask {person} before changing the {place} {thing}"),
]


def write_entry(root: Path, slug: str, name: str, description: str) -> None:
    head = f"name: {name}\ndescription: {description}\ntype: {slug.partition('_')[0]}"
    (folder := root / ".reyn/memory").mkdir(parents=True, exist_ok=True)
    (folder / f"{slug}.md").write_text(f"---\n{head}\n---\n\n{description}.\n")


def write_entries(root: Path, count: int) -> None:
    chance = random.Random(1)
    for number in range(count):
        kind, form = chance.choice(FORMS)
        person, thing, place, month = map(chance.choice, (PEOPLE, THINGS, PLACES, MONTHS))
        text = form.format(person=person, thing=thing, place=place, month=month, number=number)
        write_entry(root, f"{kind}_{thing}_{number}", f"{thing.title()} {number}", text)


def write_history(path: Path, count: int) -> None:
    chance = random.Random(2)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for seq in range(1, count + 1):
            text = " ".join(chance.choices(THINGS + PLACES + PEOPLE, k=14))
            role = "user" if seq % 2 else "agent"
            line = {"role": role, "text": text, "ts": "2026-01-01T00:00:00+00:00", "seq": seq}
            file.write(json.dumps({**line, "meta": {}}) + "\n")
