"""YAML and frontmatter as people type them, and their validation into typed values."""

import json
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import msgspec
import yaml
from frontmatter.default_handlers import YAMLHandler

from router.errors import ConfigError, log, suggestion
from router.text import Json

T = TypeVar("T")
Words = tuple[str, ...]

MAX_DOCUMENT_BYTES = 1_000_000
# Aliases may add this many characters, or this many times the text's own length if that is more.
ALIASED_CHARACTERS, ALIASED_TIMES = 100_000, 4

# A top-level key with a value on its line, and the indented lines that continue it.
_FIELD = re.compile(r"^([\w-]+):[ \t]+(\S.*(?:\n\s*[ \t][^\s#].*)*)", re.MULTILINE)
_COLLECTION = re.compile(r"^([\w-]+):[ \t]+(?:\[.*\]|\{ *[\w-]+: .*\})[ \t]*$", re.MULTILINE)
# Text pasted from a web page has no-break spaces in its indents and after its keys.
_PASTED_SPACES = re.compile(r"^[ \xa0-]*(?:[\w.-]+:[ \xa0]+)?", re.MULTILINE)
_YAML_ON_PURPOSE = re.compile(
    r"""("(\\[\s\S]|[^"\\])*"|'(''|[^'])*'|[|>][-+\d]*|null|~)([ \t]+#.*|[ \t]*)$""", re.MULTILINE
)
COMMENT = re.compile(r"(^|[ \t]+)#([ \t].*)?$", re.MULTILINE)
_PLAINER = {
    "found character that cannot start any token": "a tab, ` or @ cannot stand here",
    "regex '^https?://": "must start with http:// or https://",
    "regex '^[A-Za-z_]": "must be the name of an environment variable, not its value",
}
_WESTERN = ("cp1252", "cp1250", "cp1254", "cp1257")
_EASTERN_LATIN = ("Windows-1250", "Windows-1254", "Windows-1257")
_ENCODINGS = (
    *("cp932", "euc-jp", "gb18030", "cp949", "big5", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1253", "cp1255", "cp1256", "cp874"),
)
_TEXT_TAG = "tag:yaml.org,2002:str"
_FRONTMATTER = YAMLHandler()


class _Loader(yaml.CSafeLoader):
    """A loader whose scalars stay text, so `no` and `007` are names. Validation makes numbers."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        is_text = node.tag == _TEXT_TAG and isinstance(node, yaml.ScalarNode)
        return node.value if is_text else super().construct_object(node, deep)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{name}' is given twice", key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.CSafeDumper):
    """A dumper that writes text of several lines as a block, which reads and diffs well."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar(_TEXT_TAG, text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


class _BareDumper(_Dumper):
    """A dumper for what `_Loader` read: `true`, `3` and dates go back without quotes."""

    yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers


def read(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES) -> str:
    """The text of a file that a person edits, with `\\n` for its line ends."""
    try:
        if not stat.S_ISREG((status := os.stat(path)).st_mode):
            raise ConfigError(f"{path}: not a file")
        if status.st_size > max_bytes:
            raise ConfigError(f"{path}: larger than {max_bytes:,} bytes")
        return decode(path.read_bytes(), path).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def decode(data: bytes, source: object) -> str:
    """Text in UTF-8, or else in whichever encoding chardet finds."""
    if b"\0" not in data[:4]:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    if len(data) > 7 and (encoding := _likely_encoding(data)):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).removeprefix("\ufeff")
    raise ConfigError(f"{source}: not UTF-8 text, and its encoding is unclear; save it as UTF-8")


def _likely_encoding(data: bytes) -> str | None:
    import chardet

    text = data.decode(errors="replace")
    if len(re.findall(r"[^\0-\x7f]", text)) > 4 * text.count("\ufffd") > 0:
        return None  # It is UTF-8 with a fault, and any other encoding would garble the rest.
    likely: Words = (*_WESTERN, *_ENCODINGS)
    if b"\0" not in data and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        # Lines of plain English would outweigh the few that tell.
        data = b"\n".join(line for line in data.splitlines() if not line.isascii())
        # Western accents mostly stand alone, and never five in a row.
        longest = max(map(len, re.findall(rb"[\x80-\xff]+", data)))
        likely = _WESTERN if longest == 1 else _ENCODINGS if longest > 4 else likely
    found = chardet.detect(data, max_bytes=len(data), include_encodings=likely)
    is_a_toss_up = found["confidence"] < 0.03 and found["encoding"] in _EASTERN_LATIN
    return "cp1252" if is_a_toss_up else found["encoding"]


def read_optional(path: Path) -> str:
    return read(path).strip() if os.access(path, os.F_OK) else ""


def parse_any_yaml(text: str, source: object) -> Any:
    """Errors name `source` and the line."""
    if "\u00a0" in text:
        text = _PASTED_SPACES.sub(lambda start: start[0].replace("\u00a0", " "), text)
    try:
        if "&" in text and "*" in text and (node := yaml.compose(text, _Loader)):
            limit = len(text) + max(ALIASED_CHARACTERS, ALIASED_TIMES * len(text))
            if _written_out(node, {}) > limit:
                raise ConfigError(f"{source}: its aliases expand past {limit:,} characters")
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = f", line {min(mark.line + 1, len(text.splitlines()))}" if mark else ""
        problem = _PLAINER.get(str(error.problem), error.problem)
        raise ConfigError(f"{source}{line}: {problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(f"{source}: {str(error).splitlines()[0]}") from None


def _written_out(node: yaml.Node, sizes: dict[yaml.Node, float]) -> float:
    """About how long `node` would be without aliases; infinite if it holds itself."""
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 1
    if node not in sizes:
        sizes[node] = math.inf
        children = chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value
        sizes[node] = 1 + sum(_written_out(child, sizes) for child in children)
    return sizes[node]


def parse_yaml(text: str, source: object) -> Json:
    """A mapping without its empty values."""
    if not isinstance(data := parse_any_yaml(text, source), dict | None):
        raise ConfigError(f"{source}, line 1: expected `key: value` lines")
    return {str(key): value for key, value in (data or {}).items() if value is not None}


def quote_prose(text: str, keys: tuple[str, ...], *, comments: bool) -> str:
    """Make each of `keys` mean the rest of its line, with any `: ` or `#tag` in it.

    With `comments`, a `#` that stands alone still starts one.
    """

    def quote(field: re.Match[str]) -> str:
        key, value = field[1], field[2].rstrip()
        if key.lower() not in keys or _YAML_ON_PURPOSE.match(text, field.start(2)):
            return field[0]
        lines = (COMMENT.sub("", value) if comments else value).split("\n")
        quoted = json.dumps(" ".join(filter(None, map(str.strip, lines))), ensure_ascii=False)
        return f"{key}: {quoted}" + "\n" * (len(lines) - 1)

    return _FIELD.sub(quote, text)


def parse_frontmatter(text: str, source: object, *, prose: bool = True) -> tuple[Json, str]:
    """Metadata and body. With `prose`, all but a list or map means the rest of its line."""
    text = text.replace("\r\n", "\n").removeprefix("\ufeff").strip()
    if not _FRONTMATTER.detect(text):
        return {}, text
    try:
        head, body = _FRONTMATTER.split(text)
    except ValueError:
        raise ConfigError(f"{source}, line 1: the frontmatter has no closing ---") from None
    if prose:
        head = re.sub("(?m)^([\\w-]+:)\u00a0", r"\1 ", head)
        nested = _COLLECTION.findall(head)
        keys = [key.lower() for key, _ in _FIELD.findall(head) if key not in nested]
        head = quote_prose(head, (*keys, "name", "description"), comments=False)
    return parse_yaml(head, source), body.strip()


def dump_yaml(data: object, *, flow: bool = False, bare: bool = False) -> str:
    options: Json = {"allow_unicode": True, "sort_keys": False, "width": 2**30}
    dumper = _BareDumper if bare else _Dumper
    return str(yaml.dump(data, Dumper=dumper, default_flow_style=flow, **options))


def with_value(text: str, key: str, value: list[Any] | Json | str) -> str:
    """`text` with one top-level value replaced or added; comments elsewhere are kept."""
    shown = json.dumps(value, ensure_ascii=False)
    shown = shown if isinstance(value, str) else dump_yaml(value, flow=True).strip()
    document: Any = yaml.compose(text, _Loader)
    name, node = next((pair for pair in document.value if pair[0].value == key), (None, None))
    if name is None or node is None:
        if document.flow_style:
            return dump_yaml({**parse_yaml(text, key), key: value})
        return f"{text.rstrip()}\n{key}: {shown}\n"
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    start, end = name.end_mark.index, len(text[: node.end_mark.index].rstrip("\n"))
    return f"{text[:start]}: {shown}{text[end:]}"


def report_unknown_keys(
    data: Json, shape: type, source: object, closed: Words = (), restrictions: Words = ()
) -> None:
    """An unknown key is a warning, unless passing over it might lift a restriction.

    So it is an error if its dotted name starts as one of `closed`, or if it or a key below it
    resembles one of `restrictions`, being that misspelt or misplaced.
    """
    for key, hint, value in _unknown_keys(data, shape, ""):
        if key.startswith(closed):
            raise ConfigError(f"{source}: unknown key '{key}'{hint}")
        for name in (key.rpartition(".")[2], *_keys_below(value)):
            if meant := get_close_matches(name.lower(), restrictions, n=1, cutoff=0.75):
                hint = hint or f", which would leave `{meant[0]}` without effect"
                raise ConfigError(f"{source}: unknown key '{key}'{hint}")
        log.warning("%s: ignoring unknown key '%s'%s", source, key, hint)


def _keys_below(value: object) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield str(key)
        yield from _keys_below(inner)


def convert(data: Json, shape: type[T], source: object) -> T:
    try:
        return msgspec.convert(data, shape, strict=False)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$.")
        problem = next((words for sign, words in _PLAINER.items() if sign in problem), problem)
        key = f"{where.rstrip('`')}: " if where else ""
        raise ConfigError(f"{source}: {key}{problem}") from None


def _unknown_keys(data: object, shape: Any, prefix: str) -> Iterator[tuple[str, str, object]]:
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is dict and isinstance(data, dict):
        for key, value in data.items():
            yield from _unknown_keys(value, arguments[1], f"{prefix}{key}.")
    elif origin is tuple and isinstance(data, list):
        for value in data:
            yield from _unknown_keys(value, arguments[0], prefix)
    elif origin is not None:
        for alternative in arguments:
            yield from _unknown_keys(data, alternative, prefix)
    elif isinstance(data, dict) and hasattr(shape, "__struct_fields__"):
        known = _field_types(shape)
        for key, value in data.items():
            if key in known:
                yield from _unknown_keys(value, known[key], f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", suggestion(str(key), known), value


@cache
def _field_types(shape: type[msgspec.Struct]) -> Json:
    return {field.encode_name: field.type for field in msgspec.structs.fields(shape)}
