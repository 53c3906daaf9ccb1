"""A tool's result as a model reads it."""

import pytest
from mcp.types import CallToolResult

from router.toolbox.mcp.results import result_text

IMAGE = {"type": "image", "mimeType": "image/png", "data": "QUJD" * 500 + "QQ=="}
NAMED = "[image, image/png, 1,501 bytes, not shown]"


def resource(**contents):
    return {"type": "resource", "resource": {"uri": "file:///a", **contents}}


@pytest.mark.parametrize(
    ("content", "structured", "expected"),
    [
        (["one", "two"], None, "one\ntwo"),
        ([], None, ""),
        ([], {"a": "é"}, '{"a":"é"}'),
        (['{\n  "a": 1,\n  "b": 2\n}'], {"b": 2, "a": 1}, '{"b":2,"a":1}'),
        (["Found:", '{ "a": 1 }'], {"a": 1}, 'Found:\n{"a":1}'),
        (["line\nline"], {"content": "line\nline"}, "line\nline"),
        (["7"], {"result": 7}, "7"),
        (["7"], {"result": "7"}, "7"),
        (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
        (['{"a": 1}', '{"a": 2}'], {"result": [{"a": 1}, {"a": 2}]}, '{"a": 1}\n{"a": 2}'),
        (["Found 1 order"], {"id": 7}, 'Found 1 order\n{"id":7}'),
        (["Done"], {"ok": True, "message": "Done"}, '{"ok":true,"message":"Done"}'),
        ([IMAGE], None, NAMED),
        ([IMAGE], {"picture": IMAGE["data"]}, NAMED + '\n{"picture":"…"}'),
        (
            [{"type": "audio", "mimeType": "audio/wav", "data": "QUJD"}],
            None,
            "[audio, audio/wav, 3 bytes, not shown]",
        ),
        ([resource(text="hello")], None, "[resource file:///a]\nhello"),
        ([resource(blob="QUJD")], None, "[resource file:///a, binary, 3 bytes, not shown]"),
        (
            [{"type": "resource_link", "name": "a", "uri": "file:///a", "description": "Notes"}],
            None,
            "[link to a, file:///a: Notes]",
        ),
    ],
)
def test_each_kind_of_content_is_given_once(content, structured, expected):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    result = CallToolResult.model_validate({"content": blocks, "structuredContent": structured})
    assert result_text(result) == expected
