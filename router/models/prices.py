"""What a call costs, from the table that litellm ships. It is read without importing litellm."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from router.config import ModelSpec, Price
from router.messages import Usage

_MILLION = 1_000_000


class _Listed(msgspec.Struct):
    input_cost_per_token: object = None
    output_cost_per_token: object = None
    litellm_provider: object = None


@cache
def _table() -> dict[str, _Listed]:
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(path.read_bytes(), type=dict[str, _Listed])


def own_price(spec: ModelSpec) -> Price | None:
    return spec.price or (Price(0, 0) if spec.embedded else None)


def price(spec: ModelSpec) -> Price | None:
    """None if it is unknown, which is not the same as free."""
    return own_price(spec) or listed_price(spec.name)


@cache
def listed_price(name: str) -> Price | None:
    provider, _, bare = name.partition("/")
    listed = _table().get(name)
    other = _table().get(bare.removeprefix("converse/").removeprefix("responses/"))
    # The table adds the API to some providers' names, as in `bedrock_converse`.
    if listed is None and other and str(other.litellm_provider).startswith(provider):
        listed = other
    match listed:
        case _Listed(int() | float() as given, int() | float() as written):
            return Price(given * _MILLION, written * _MILLION)
    return None


def cost(known: Price | None, usage: Usage) -> float | None:
    """In US dollars. None if the price is unknown."""
    if known is None:
        return None
    return (usage.input_tokens * known.input + usage.output_tokens * known.output) / _MILLION
