"""`reyn memory edit`: an entry in the user's editor."""

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import typer

from router.cli import output
from router.cli.layers import ChosenLayer
from router.errors import InputError, RouterError
from router.memory.entry import TYPES, Entry, name_key
from router.storage import documents, files


def edit_draft(chosen: ChosenLayer, wanted: str) -> str:
    """The editor works on a draft, which stays until its text is saved."""
    slug = chosen.find(wanted).slug
    path, draft = chosen.layer.folder / f"{slug}.md", chosen.layer.folder / ".drafts" / f"{slug}.md"
    before, base = path.read_bytes(), draft.with_suffix(".base")
    if draft.exists() and base.exists() and base.read_bytes() == before:
        output.note(f"Going on with your unsaved draft. To start afresh, delete {draft}")
    else:
        if draft.exists():
            stale = draft.rename(draft.with_suffix(f".{time.time_ns()}.old"))
            output.note(f"The entry has changed since your last draft, which is now {stale}")
        files.replace(base, before)
        files.replace(draft, before)
    while True:
        try:
            _run_editor(draft)
            text = None if draft.read_bytes() == before else _checked(chosen, slug, draft)
            break
        except RouterError as error:
            if draft.exists() and draft.read_bytes().strip() in (before.strip(), b""):
                draft.unlink()
                base.unlink()
                raise
            kept = f"{error}\nThe entry is unchanged, and your text is kept in {draft}"
            if not sys.stdin.isatty():
                raise InputError(kept) from None
            output.complain(kept)
            if not typer.confirm("Edit it again?", default=True, err=True):
                sys.exit(1)
    if text is not None:
        if path.exists() and path.read_bytes() != before:
            output.note(f"It changed meanwhile; `reyn memory restore {slug}` has that text.")
        with chosen.layer.locked():
            chosen.layer.write(f"{slug}.md", text)
    draft.unlink()
    base.unlink()
    return f"{slug} is unchanged." if text is None else f"Saved {slug}."


def _checked(chosen: ChosenLayer, slug: str, draft: Path) -> str:
    text = documents.read(draft)
    fields, body = documents.parse_frontmatter(text, draft)
    if not (fields or body):
        raise InputError(f"the text is empty; to remove the entry: reyn memory delete {slug}")
    typed = next((str(value) for key, value in fields.items() if key.lower() == "type"), "user")
    if typed.lower().partition(" ")[0] not in TYPES:
        raise InputError(f"type '{typed}' is not one of {', '.join(TYPES)}")
    name = name_key(Entry.parse(slug, text, draft).name)
    owners = [entry.slug for entry in chosen.layer.read() if name_key(entry.name) == name]
    if owners and slug not in owners:
        raise InputError(f"{owners[0]} has that name, and a save finds an entry by its name")
    if secret := chosen.secrets().mentioned(text):
        raise InputError(f"the text holds the secret {secret}, which is never stored")
    return text


def _run_editor(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through a shell, as git does: the variable may hold arguments.
    if code := subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
        raise InputError(f"the editor `{editor}` ended with status {code}; set $EDITOR to another")
