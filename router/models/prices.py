"""What a call costs and when a model retires, from litellm's table."""

from contextlib import suppress
from functools import cache

import msgspec

from router.models.base import Usage
from router.models.via_litellm import import_litellm
from router.settings import Price
from router.storage import files

_MILLION = 1_000_000


class Listing(msgspec.Struct, omit_defaults=True):
    """What the table says of one model."""

    input_cost_per_token: object = None
    output_cost_per_token: object = None
    litellm_provider: object = None
    deprecation_date: object = None


@cache
def _table() -> dict[str, Listing]:
    """Importing litellm takes seconds, so a copy is kept for each of its versions."""
    from importlib.metadata import version

    from platformdirs import user_cache_path

    path = user_cache_path("reyn-router") / f"prices-{version('litellm')}.json"
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=dict[str, Listing])
    table = msgspec.convert(dict(import_litellm().model_cost), dict[str, Listing])
    with suppress(OSError):
        files.replace(path, msgspec.json.encode(table), sync=False)
    return table


def listing(name: str) -> Listing:
    provider, _, bare = name.partition("/")
    other = _table().get(bare.removeprefix("converse/").removeprefix("responses/"), Listing())
    # The table adds the API to some providers' names, as in `bedrock_converse`.
    of_provider = str(other.litellm_provider).startswith(provider)
    return _table().get(name, other if of_provider else Listing())


@cache
def listed_price(name: str) -> Price | None:
    """None if it is unknown, which is not the same as free."""
    match listing(name):
        case Listing(int() | float() as given, int() | float() as written):
            return Price(given * _MILLION, written * _MILLION)
    return None


def cost(known: Price | None, usage: Usage) -> float | None:
    """In US dollars. None if the price is unknown."""
    if known is None:
        return None
    return (usage.input_tokens * known.input + usage.output_tokens * known.output) / _MILLION
