"""What a server says, in our terms: a tool's description, and its result as text."""

from typing import Any

import msgspec
from mcp import types

from router.secrets import Secrets
from router.text import compact_json
from router.toolbox.base import ToolSpec


def is_callable(tool: types.Tool) -> bool:
    """False for a tool that runs only as a task, which is not supported."""
    return not (tool.execution and tool.execution.task_support == "required")


def tool_spec(tool: types.Tool, secrets: Secrets) -> ToolSpec:
    """A tool under the server's own name for it. Some servers describe theirs with their keys."""
    said = tool.annotations or types.ToolAnnotations()
    hints = {
        "read-only": said.read_only_hint,
        "destructive": said.destructive_hint,
        "idempotent": said.idempotent_hint,
        "open-world": said.open_world_hint,
    }
    return ToolSpec(
        name=tool.name,
        description=secrets.redact(tool.description or tool.title or "").strip(),
        parameters=_redacted(tool.input_schema, secrets),
        hints=tuple(hint for hint, claimed in hints.items() if claimed),
    )


def _redacted(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, dict):
        return {key: _redacted(inner, secrets) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, secrets) for inner in value]
    return secrets.redact(value) if isinstance(value, str) else value


def result_text(result: types.CallToolResult) -> str:
    """A result for a model to read. Data that comes both as text and structured is given once."""
    shown = [_block_text(block) for block in result.content]
    structured = result.structured_content
    if structured is None or structured == {}:
        return "\n".join(shown)

    data = compact_json(structured)
    for encoded in filter(None, map(_binary, result.content)):
        data = data.replace(f'"{encoded}"', '"…"')
    # The SDKs put a result that is no object under one key, and may give a list as many blocks.
    forms = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        forms += structured.values()
    values = [_parsed(text) for text in shown]
    if shown and (shown in forms or values in forms):
        return min("\n".join(shown), data, key=len)
    for place, text in enumerate(shown):
        if text in forms or values[place] in forms:
            shown[place] = min(text, data, key=len)
            return "\n".join(shown)
    fields = list(structured.values()) if isinstance(structured, dict) else []
    return "\n".join([*(text for text in shown if text not in fields), data])


def _parsed(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        about = f": {block.description}" if block.description else ""
        return f"[link to {block.name}, {block.uri}{about}]"
    if not isinstance(block, types.EmbeddedResource):
        return _not_shown(block.type, block.mime_type, block.data)
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[resource {resource.uri}]\n{resource.text}"
    return _not_shown(f"resource {resource.uri}", resource.mime_type, resource.blob)


def _not_shown(what: str, mime_type: str | None, encoded: str) -> str:
    size = len(encoded.rstrip("=")) * 3 // 4
    return f"[{what}, {mime_type or 'binary'}, {size:,} bytes, not shown]"


def _binary(block: types.ContentBlock) -> str:
    """A block's data in base64, if it has any."""
    if isinstance(block, types.ImageContent | types.AudioContent):
        return block.data
    if isinstance(block, types.EmbeddedResource):
        return getattr(block.resource, "blob", "")
    return ""
