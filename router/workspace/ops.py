"""Runs a model's file ops under an agent's grants."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from router import documents, files
from router.errors import RouterError
from router.messages import (
    RECALL_OPS,
    Approval,
    Hit,
    MemoryChange,
    Op,
    OpResult,
    Status,
    clip,
    estimate_tokens,
)
from router.secrets import Secrets
from router.workspace import listing
from router.workspace.grants import Grants

MAX_FILE_BYTES = 10_000_000
NOT_APPROVED = (
    "a write outside memory and the agent's own workspace needs approval, which was not given"
)
MAX_HITS = 8
MAX_GLOB_CANDIDATES = 20_000
DEFAULT_ENTRY_TEMPLATE = "- [{slug}]({slug}.md)"


class IndexedFolder(Protocol):
    """A memory layer: it makes its own changes, so that its index never drifts."""

    folder: Path

    def locked(self) -> AbstractContextManager[object]: ...
    def write(self, name: str, text: str) -> MemoryChange: ...
    def delete(self, name: str) -> MemoryChange: ...
    def reindex(self) -> None: ...


class _OpFailed(Exception):
    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Executor:
    """The ops of one decision. What they read shares `result_tokens`."""

    def __init__(
        self,
        grants: Grants,
        allowed_ops: Collection[str],
        layers: Sequence[IndexedFolder],
        search: Callable[[str, str, int], list[Hit]],
        secrets: Secrets,
        result_tokens: int,
    ) -> None:
        self._grants = grants
        self._allowed_ops = allowed_ops
        self._layers = layers
        self._search = search
        self._secrets = secrets
        self._tokens_left = result_tokens
        self._a_write_fails = False
        self.approved: set[tuple[str, str, str]] = set()

    def approvals_needed(self, ops: Sequence[Op], agent: str) -> list[Approval]:
        return [
            Approval(agent, *_consent(op, path))
            for op, path in self._writes(ops)
            if not self._grants.refusal("write", path) and self._grants.needs_approval(path)
        ]

    def run_all(self, ops: Sequence[Op]) -> list[OpResult]:
        if any(op.op == "delete" for op in ops):
            writes = ((op, path) for op, path in self._writes(ops) if op.op != "delete")
            self._a_write_fails |= any(self._write_refusal(op, path) for op, path in writes)
        return [self.run(op) for op in ops]

    def _writes(self, ops: Sequence[Op]) -> Iterator[tuple[Op, Path]]:
        for op in ops:
            target = op.output_path if op.op == "regenerate_index" else op.path
            writes = (
                op.op in ("write", "edit", "delete", "regenerate_index")
                and op.op in self._allowed_ops
            )
            if (
                writes
                and target
                and "\0" not in op.path + target
                and not (op.op == "regenerate_index" and self._indexed(op))
            ):
                yield op, self._link_itself(op) or self._grants.resolve(target)

    def _link_itself(self, op: Op) -> Path | None:
        """Deleting a link removes the link, not what it leads to."""
        folder, name = os.path.split(op.path)
        is_link = op.op == "delete" and (link := self._grants.resolve(folder) / name).is_symlink()
        return link if is_link else None

    def _write_refusal(self, op: Op, path: Path) -> str | None:
        unapproved = self._grants.needs_approval(path) and _consent(op, path) not in self.approved
        return self._grants.refusal("write", path) or (NOT_APPROVED if unapproved else None)

    def _writable(self, op: Op, path: Path) -> Path:
        if reason := self._write_refusal(op, path):
            raise _OpFailed("denied", reason)
        return path

    def run(self, op: Op) -> OpResult:
        if op.op in RECALL_OPS:
            op = replace(op, path=op.query or "")
        try:
            # Indexing a memory layer is part of writing to it.
            needed = "write" if op.op == "regenerate_index" and self._indexed(op) else op.op
            if needed not in self._allowed_ops:
                raise _OpFailed("denied", f"this phase does not allow {op.op}")
            if name := self._secrets.mentioned(f"{op.content} {op.new_string}"):
                raise _OpFailed(
                    "denied", f"the text holds the secret {name}, which is never stored"
                )
            return _HANDLERS[op.op](self, op)
        except _OpFailed as failure:
            status, reason = failure.status, str(failure)
        except FileNotFoundError:
            status, reason = "not_found", "there is no such file"
        except UnicodeDecodeError:
            status, reason = "error", "it is not UTF-8 text"
        except OSError as error:
            status, reason = "error", error.strerror or "the file system refused"
        except (RouterError, ValueError) as error:
            status, reason = "error", str(error)
        self._a_write_fails |= op.op in ("write", "edit")
        return OpResult(op.op, op.path, status, reason)

    def _read(self, op: Op) -> OpResult:
        path = self._readable(op.path)
        if path.is_dir():
            return self._list(op, path, "*")
        lines = self._secrets.redact(_text_of(path)).removeprefix("\ufeff").splitlines(True)
        start = max(op.offset or 0, 0)
        wanted = lines[start : start + op.limit] if op.limit and op.limit > 0 else lines[start:]
        return self._within_budget(op, wanted, start, more=start + len(wanted) < len(lines))

    def _write(self, op: Op) -> OpResult:
        return self._store(op, self._writable(op, self._grants.resolve(op.path)), op.content or "")

    def _edit(self, op: Op) -> OpResult:
        path = self._writable(op, self._grants.resolve(op.path))
        self._readable(op.path)
        layer = self._layer_of(path)
        with layer.locked() if layer else nullcontext():
            text, old, new = _text_of(path), op.old_string or "", op.new_string or ""
            if "\r\n" in text:
                old, new = (re.sub(r"\r?\n", "\r\n", part) for part in (old, new))
            if (count := text.count(old)) != 1:
                raise _OpFailed("error", f"old_string must occur once, and occurs {count} times")
            return self._store(op, path, text.replace(old, new))

    def _delete(self, op: Op) -> OpResult:
        path = self._writable(op, self._link_itself(op) or self._grants.resolve(op.path))
        if self._a_write_fails:
            # A move is a write and a delete: without the first, the second loses the only copy.
            raise _OpFailed("error", "not deleted, because a write beside it failed")
        if layer := self._layer_of(path):
            return OpResult(op.op, op.path, "ok", memory=layer.delete(path.name))
        path.unlink()
        return OpResult(op.op, op.path, "ok")

    def _glob(self, op: Op) -> OpResult:
        parts = op.path.split("/")
        fixed = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts))
        if ".." in parts[fixed:]:
            raise _OpFailed("denied", "a pattern may not climb out of its folder")
        base = "/".join(parts[:fixed]) or ("/" if op.path.startswith("/") else "")
        path = self._readable(base)
        if fixed == len(parts) and path.is_file():
            return OpResult(op.op, op.path, "ok", f"{op.path}\n")
        return self._list(op, path, "/".join(parts[fixed:]) or "*", base)

    def _regenerate_index(self, op: Op) -> OpResult:
        if layer := self._indexed(op):
            self._writable(op, layer.folder)
            layer.reindex()
            return OpResult(op.op, op.path, "ok")
        folder = self._readable(op.path)
        if not op.output_path:
            raise _OpFailed("error", "output_path is missing")
        output = self._writable(op, self._grants.resolve(op.output_path))
        lines = []
        for name in sorted(filter(listing.is_listed, os.listdir(folder))):
            path = (folder / name).resolve()
            if path != output and path.is_file() and not self._grants.refusal("read", path):
                fields, _ = documents.parse_frontmatter(_text_of(path), name)
                template = op.entry_template or DEFAULT_ENTRY_TEMPLATE
                lines.append(listing.index_line(template, {**fields, "slug": name[:-3]}))
        return self._store(op, output, listing.index_text(op.header or "", lines))

    def _recall(self, op: Op) -> OpResult:
        """An entry must be within the phase's prefixes; a document, only not closed to agents."""
        check = self._grants.refusal if op.op == "memory" else self._grants.closure
        hits = [
            h for h in self._search(op.op, op.path, 3 * MAX_HITS) if not check("read", Path(h.file))
        ]
        if not hits:
            raise _OpFailed("not_found", "nothing matches")
        found: list[str] = []
        longest = self._tokens_left // 3
        for hit in hits[:MAX_HITS]:
            whole = self._secrets.redact(hit.text)
            place = ": ".join(filter(None, (hit.path, hit.heading)))
            text = f"[{place}]\n{(short := clip(whole, longest))}{'…' * (short != whole)}"
            if found and estimate_tokens(text) > self._tokens_left:
                break
            self._tokens_left = max(self._tokens_left - estimate_tokens(text), 0)
            found.append(text)
        return OpResult(op.op, op.path, "ok", "\n\n".join(found))

    def _readable(self, path: str) -> Path:
        if reason := self._grants.refusal("read", resolved := self._grants.resolve(path)):
            raise _OpFailed("denied", reason)
        return resolved

    def _indexed(self, op: Op) -> IndexedFolder | None:
        """The layer that `op` means. Models also name its index, or the entry they just wrote."""
        path = self._grants.resolve(op.path)
        return next((x for x in self._layers if x.folder in (path, path.parent)), None)

    def _layer_of(self, path: Path) -> IndexedFolder | None:
        layer = next((x for x in self._layers if path.is_relative_to(x.folder)), None)
        if layer and not (path.parent == layer.folder and listing.is_listed(path.name)):
            raise _OpFailed("error", "a memory entry is a .md file directly in its layer's folder")
        return layer

    def _store(self, op: Op, path: Path, text: str) -> OpResult:
        if layer := self._layer_of(path):
            return OpResult(op.op, op.path, "ok", memory=layer.write(path.name, text))
        data = text.encode()
        if len(data) > MAX_FILE_BYTES:
            raise _OpFailed("error", f"larger than {MAX_FILE_BYTES:,} bytes")
        if path.is_dir() or op.path.endswith("/") or path == self._grants.resolve(""):
            raise _OpFailed("error", "it is a folder; name a file")
        if not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data):
            files.replace(path, data)
        return OpResult(op.op, op.path, "ok")

    def _list(self, op: Op, folder: Path, pattern: str, base: str | None = None) -> OpResult:
        matches = glob.iglob(pattern, root_dir=folder, recursive=True)
        names = sorted(islice(matches, MAX_GLOB_CANDIDATES + 1))
        if len(names) > MAX_GLOB_CANDIDATES:
            raise _OpFailed("error", f"more than {MAX_GLOB_CANDIDATES:,} matches; narrow it")
        lines = [
            os.path.join(op.path if base is None else base, name) + "\n"
            for name in names
            if not self._grants.refusal("read", Path(os.path.realpath(folder / name)))
        ]
        start = max(op.offset or 0, 0)
        return self._within_budget(op, lines[start:], start, more=False)

    def _within_budget(self, op: Op, lines: list[str], start: int, *, more: bool) -> OpResult:
        """As many whole lines as fit, or else the start of the first; and where to go on."""
        whole = "".join(lines)
        text = clip(whole, self._tokens_left)
        shown, cut = len(lines), text != whole and "\n" not in text
        if text != whole:
            text = text if cut else text[: text.rfind("\n") + 1]
            shown = len(text.splitlines())
        self._tokens_left = max(self._tokens_left - estimate_tokens(text), 0)
        next_offset = start + shown if more or shown < len(lines) else None
        return OpResult(op.op, op.path, "ok", text, next_offset, cut)


_HANDLERS: dict[str, Callable[[Executor, Op], OpResult]] = {
    "read": Executor._read,
    "write": Executor._write,
    "edit": Executor._edit,
    "delete": Executor._delete,
    "glob": Executor._glob,
    "regenerate_index": Executor._regenerate_index,
    **dict.fromkeys(RECALL_OPS, Executor._recall),
}


def _consent(op: Op, path: Path) -> tuple[str, str, str]:
    """What a person is shown, and so all that their approval covers."""
    text = (
        f"- {op.old_string}\n+ {op.new_string}"
        if op.op == "edit"
        else op.content or op.entry_template
    )
    return op.op, str(path), text or ""


def _text_of(path: Path) -> str:
    """The text exactly as stored, so that an edit keeps the file's line ends."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _OpFailed("error", f"larger than {MAX_FILE_BYTES:,} bytes")
    if not path.is_file():
        raise _OpFailed("error", "it is not a regular file")
    return path.read_bytes().decode()
