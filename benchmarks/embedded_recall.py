"""Asks a real model 20 questions, worded differently from their entries, among 1,000 entries.

The facts and questions are model-written. Each question starts a new conversation.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

import past

from router import Project, RouterError
from router.scaffold import create_project

# The entry's name and description, the question, and what a right answer holds.
CASES = [
    ("Allergy", "The user is allergic to penicillin", "Do I have any allergies?", "penicillin"),
    ("Dog", "The user owns a beagle called Pretzel", "What did I name my dog?", "pretzel"),
    ("Parking", "The user parks in bay 47 of the north garage", "Which parking spot is mine?", "47"),
    ("Dentist", "Dr Okafor looks after the user's teeth", "Who is my dentist?", "okafor"),
    ("Wedding", "The user got married on 12 May 2018", "When was my wedding?", "may"),
    ("Running", "The user runs along the canal every Sunday", "On which day do I go running?", "sunday"),
    ("Coffee", "The user takes coffee with oat milk", "What goes in my coffee?", "oat"),
    ("Daughter", "The user's daughter Ines studies marine biology", "What is Ines studying?", "marine"),
    ("Wifi", "The guest wifi network is called Lighthouse", "Which network should guests join?", "lighthouse"),
    ("Car", "The user drives a green Skoda", "What make is my car?", "skoda"),
    ("Landlord", "Rent is paid to Mrs Valdez on the first", "Who do I pay for renting the flat?", "valdez"),
    ("Shoes", "The user wears size 43 shoes", "How big is my shoe?", "43"),
    ("Hometown", "The user grew up in Tromsø", "Where did I spend my childhood?", "troms"),
    ("Gym locker", "The gym locker opens with 8316", "What's the code for my locker?", "8316"),
    ("Language", "The user is learning Korean on weekday evenings", "Which language am I trying to learn?", "korean"),
    ("Manager", "The user reports to Sunniva Berg", "Who manages me at work?", "sunniva"),
    ("Piano", "Piano lessons are on Thursdays at six", "When does my piano teacher expect me?", "thursday"),
    ("Novel", "The user's favourite novel is Middlemarch", "Which book do I love most?", "middlemarch"),
    ("Passport", "The user's passport expires in August 2031", "Until when is my passport valid?", "2031"),
    ("Spare key", "The spare key is hidden under the blue flowerpot", "Where did I put the extra keys?", "blue flowerpot"),
]  # fmt: skip


async def run(root: Path, model: str | None) -> None:
    create_project(root)
    past.write_entries(root, 1000 - len(CASES))
    for name, description, _, _ in CASES:
        past.write_entry(root, f"user_{name.lower().replace(' ', '_')}", name, description)
    right = 0
    async with Project.open(root, model=model) as project:
        for number, (_, _, question, expected) in enumerate(CASES):
            try:
                reply = (await project.session(conversation=f"c{number}").send(question)).text
            except RouterError as error:
                reply = f"Error: {error}"
            right += (is_right := expected in reply.lower())
            print(f"{'ok' if is_right else 'MISS':5}{question} → {reply[:120]!r}", flush=True)
    print(f"{right} of {len(CASES)} right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run(Path(folder), parser.parse_args().model))
