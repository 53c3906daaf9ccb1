"""What OpenAI's and Anthropic's documents demand of a strict schema."""

KEYS = {"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf"}


def assert_strict(schema):
    assert schema["type"] == "object"
    parts = list(_parts(schema, 1))
    for part, depth in parts:
        assert depth <= 10
        assert set(part) <= KEYS
        assert "type" in part or part["anyOf"]
        if part.get("type") == "object":
            assert part["additionalProperties"] is False
            assert part["required"] == list(part["properties"]) != []
        if part.get("type") == "array":
            assert part["items"]
        for literal in [*part.get("enum", ()), *part.get("properties", ())]:
            assert isinstance(literal, str)
            assert not set(literal) & {'"', "\n"}
        firsts = [
            next(iter(c["properties"].items())) for c in part.get("anyOf", ()) if "properties" in c
        ]
        openings = [(key, value) for key, first in firsts for value in first.get("enum", [None])]
        assert len(openings) == len(set(openings))
    assert sum("anyOf" in part or isinstance(part["type"], list) for part, _ in parts) <= 16
    assert sum(len(part.get("enum", ())) for part, _ in parts) <= 1000
    assert sum(len(part.get("properties", ())) for part, _ in parts) <= 5000


def _parts(schema, depth):
    yield schema, depth
    for choice in schema.get("anyOf", ()):
        yield from _parts(choice, depth)
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        yield from _parts(inner, depth + 1)
