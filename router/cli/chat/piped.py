"""The text that is added to `reyn chat -m`: piped, redirected, or named by --file."""

import os
import select
import stat
import sys
from contextlib import suppress
from pathlib import Path

from router.cli import output
from router.errors import InputError
from router.session.session import MAX_MESSAGE_CHARACTERS
from router.storage import documents

IDLE_SECONDS = 3
_MAX_BYTES = 4 * MAX_MESSAGE_CHARACTERS


def with_piped_text(messages: list[str]) -> list[str]:
    """`messages`, with any such text before the first."""
    if not (messages and _has_input()):
        return messages
    if len(data := sys.stdin.buffer.read(_MAX_BYTES + 1)) > _MAX_BYTES:
        raise InputError(f"stdin: a message holds at most {MAX_MESSAGE_CHARACTERS:,} characters")
    if "\0" in (text := documents.decode(data, "stdin").replace("\r\n", "\n")):
        raise InputError("stdin: not text")
    return [f"{text.rstrip()}\n\n{messages[0]}", *messages[1:]] if text.strip() else messages


def with_files(messages: list[str], paths: list[Path]) -> list[str]:
    """`messages`, with the text of each file, under its name, before the first."""
    texts = []
    for path in paths:
        if "\0" in (text := documents.read(path.expanduser(), _MAX_BYTES)):
            raise InputError(f"{path}: not text")
        texts.append(f"{path.name}:\n{text.rstrip()}")
    return ["\n\n".join([*texts, messages[0]]), *messages[1:]] if texts else messages


def _has_input() -> bool:
    """A slow command in a pipeline is waited for, but not a stdin that the caller left open."""
    try:
        status = os.fstat(stdin := sys.stdin.fileno())
    except (AttributeError, OSError, ValueError):  # It is closed, or no file.
        return False
    is_pipe = stat.S_ISFIFO(status.st_mode)
    if not (is_pipe or stat.S_ISSOCK(status.st_mode)):
        return stat.S_ISREG(status.st_mode)
    if select.select([stdin], [], [], IDLE_SECONDS)[0]:
        return True
    if is_pipe and not _a_caller_writes_to(f"pipe:[{status.st_ino}]"):
        output.note("Waiting for stdin. If nothing is piped in, add </dev/null.")
        return True
    output.note(f"Nothing came on stdin in {IDLE_SECONDS} s, so it is not read.")
    return False


def _a_caller_writes_to(pipe: str) -> bool:
    """Whether a process above this one holds the writing end. Only Linux can tell."""
    process = os.getppid()
    with suppress(OSError):
        while process:
            for link in Path(f"/proc/{process}/fd").iterdir():
                with suppress(OSError):  # It may be closed meanwhile.
                    if os.readlink(link) == pipe and link.lstat().st_mode & stat.S_IWUSR:
                        return True
            after_name = Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2]
            process = int(after_name.split()[1])
    return False
