"""Validated settings, and the choice of a model by name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct
from msgspec.structs import asdict, astuple, replace

from router import sizes
from router.errors import ConfigError, suggestion
from router.storage import documents
from router.storage.layout import SETTINGS_FILES, Layout
from router.text import Json

EMBEDDED_PREFIX = "local/"
DEFAULT_MODEL = f"{EMBEDDED_PREFIX}HuggingFaceTB/SmolLM3-3B"
HOSTED_MODEL = "openai/gpt-6-luna"
STRONGER_MODEL = f"`reyn chat --model {HOSTED_MODEL}`, or `model:` in reyn.yaml"

# A slip in one of these would leave an agent with more than it was meant to have.
_CLOSED = ("risk_profile", "channels.", "cost.", "peer_group", "retention.")
_RESTRICTIONS = (
    *("cost", "daily_cost_usd", "monthly_cost_usd", "daily_tokens", "monthly_tokens", "hard_limit"),
    *("risk_profiles", "forbidden_paths", "level", "readonly", "peer_groups", "max_model_calls"),
    *("max_hop_depth", "max_pending_per_sender", "guest_messages_per_minute", "budget"),
    *("retention", "events_days", "conversations_days"),
)
_NAMING_A_MODEL = ("model", "model_name", "default_model", "llm", "provider")
# OpenAI serves these through its Responses API alone.
_NEEDS_ANOTHER_API = re.compile(r"responses/|-pro\b|codex|deep-research|daybreak|-healthcare")

Level = Literal["readonly", "supervised", "full"]
LEVELS: tuple[Level, ...] = get_args(Level)
Access = Literal["none", "own", "read", "write"]
Adapter = Literal["direct", "litellm", "embedded"]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]
Url = Annotated[str, Meta(pattern=r"^https?://[^\s/]")]
VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Price(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]


class ModelSettings(Struct, frozen=True, omit_defaults=True):
    model: str
    api_base: Url | None = None
    api_key_env: VariableName | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    max_tokens: Positive | None = None
    small: bool | None = None
    price: Price | None = None


class CallLimits(Struct, frozen=True, omit_defaults=True):
    timeout: Seconds | None = None
    max_retries: Count = 3


class ToolLimits(Struct, frozen=True, omit_defaults=True):
    timeout: Seconds = 60
    approval_hours: Seconds = 72


class Limits(Struct, frozen=True, omit_defaults=True):
    llm: CallLimits = CallLimits()
    tools: ToolLimits = ToolLimits()


class MultiAgent(Struct, frozen=True, omit_defaults=True):
    max_hop_depth: Count = 3
    chain_timeout_seconds: Seconds | None = None
    max_model_calls: Positive = 50


class ChatSettings(Struct, frozen=True, omit_defaults=True):
    max_history_messages: Count | None = None
    history_tokens: Positive | None = None
    memory_tokens: Positive | None = None
    result_tokens: Positive | None = None
    tool_tokens: Positive | None = None
    agent_labels: bool = True


class RiskProfile(Struct, frozen=True, omit_defaults=True):
    level: Level = "supervised"
    forbidden_paths: tuple[str, ...] = ()

    def within(self, other: "RiskProfile") -> "RiskProfile":
        """What both allow."""
        paths = tuple(dict.fromkeys(self.forbidden_paths + other.forbidden_paths))
        return RiskProfile(min(self.level, other.level, key=LEVELS.index), paths)


class ChannelSettings(Struct, frozen=True, omit_defaults=True):
    """A way in. HTTP takes `host`, `port` and `tokens`; Telegram, `token_env` and `api_base`."""

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] | None = None
    tokens: dict[str, VariableName] = {}
    token_env: VariableName | None = None
    api_base: Url = "https://api.telegram.org"


class PeerGroup(Struct, frozen=True, omit_defaults=True):
    channel: str
    agents: tuple[str, ...]
    external_peers: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    access: Access = "none"
    tools: tuple[str, ...] = ()
    approves: bool = False
    end_users: bool = False


class Daemon(Struct, frozen=True, omit_defaults=True):
    max_pending: Positive = 4096
    max_pending_per_sender: Positive = 1024
    max_pending_per_conversation: Positive = 16
    guest_messages_per_minute: Positive = 60
    drain_seconds: Seconds = 60


class Cap(Struct, frozen=True, omit_defaults=True):
    hard_limit: Annotated[float, Meta(ge=0)] | None = None


class Caps(Struct, frozen=True, omit_defaults=True):
    daily_cost_usd: Cap | None = None
    daily_tokens: Cap | None = None
    monthly_cost_usd: Cap | None = None
    monthly_tokens: Cap | None = None


class Cost(Caps, frozen=True, omit_defaults=True):
    """The caps on the whole project, and on each person."""

    per_user: Caps = Caps()


class Retention(Struct, frozen=True, omit_defaults=True):
    events_days: Positive | None = None
    conversations_days: Positive | None = None


class Budget(Struct, frozen=True):
    """The most tokens that each growing part of a request may take."""

    history: int
    memory: int
    results: int
    tools: int

    def halved(self, times: int) -> "Budget":
        return Budget(*(tokens >> times for tokens in astuple(self)))


class ModelSpec(Struct, frozen=True):
    """A chosen model, with every default filled in."""

    name: str
    api_base: str | None
    api_key_env: str | None
    temperature: float | None
    max_tokens: int | None
    small: bool
    timeout: float
    chain_timeout: float
    budget: Budget
    price: Price | None = None
    adapter: Adapter = "direct"

    @property
    def enforces_schema(self) -> bool:
        """Whether its output is sure to follow a request's schema, which it never refuses."""
        return self.adapter == "embedded"

    @property
    def runs_locally(self) -> bool:
        """Whether it loads weights before its first answer, and then gives one at a time."""
        return self.adapter == "embedded"


_HOSTED = ModelSpec("", None, None, None, None, False, 120, 600, Budget(6000, 2000, 8000, 5000))
_SMALL = ModelSpec("", None, None, 0, 700, True, 120, 600, Budget(1000, 400, 1200, 600))
_EMBEDDED = replace(_SMALL, timeout=600, chain_timeout=1800, price=Price(0, 0))


def _usual(chosen: ModelSettings, api_base: str | None) -> ModelSpec:
    """The defaults for a model of this kind."""
    if chosen.model.startswith(EMBEDDED_PREFIX):
        return _EMBEDDED
    small = chosen.small
    if small is None and sizes.is_served_locally(chosen.model, api_base):
        small = sizes.is_small(sizes.parameters_in_name(chosen.model))
    return _SMALL if small else _HOSTED


def _adapter_for(name: str, api_base: str | None) -> Adapter:
    if name.startswith(EMBEDDED_PREFIX):
        return "embedded"
    at_openai = name.startswith("openai/") and not _NEEDS_ANOTHER_API.search(name)
    return "direct" if api_base or at_openai else "litellm"


class Settings(Struct, frozen=True, omit_defaults=True):
    """The contents of reyn.yaml and of the files that override it."""

    model: str | None = None
    models: dict[str, str | ModelSettings] = {}
    api_base: Url | None = None
    api_key_env: VariableName | None = None
    limits: Limits = Limits()
    multi_agent: MultiAgent = MultiAgent()
    chat: ChatSettings = ChatSettings()
    docs: tuple[str, ...] = ()
    public: tuple[str, ...] = ()
    cost: Cost = Cost()
    retention: Retention = Retention()
    risk_profiles: dict[str, RiskProfile] = {}
    channels: dict[str, ChannelSettings] = {}
    peer_groups: dict[str, PeerGroup] = {}
    daemon: Daemon = Daemon()

    @property
    def key_variables(self) -> set[str]:
        named = [m.api_key_env for m in self.models.values() if isinstance(m, ModelSettings)]
        for channel in self.channels.values():
            named += [channel.token_env, *channel.tokens.values()]
        return {name for name in (self.api_key_env, *named) if name}

    def choose_model(self, name: str | None, named_by: str = "model") -> ModelSpec:
        """Resolve a key of `models` or a provider's name; None is the project's model."""
        name = name or self.model
        if name is None and self.api_base:
            raise ConfigError("the settings have api_base but not `model`: name one in reyn.yaml")
        chosen = self.models.get(name, name) if name else DEFAULT_MODEL
        if isinstance(chosen, str):
            chosen = ModelSettings(chosen)
        api_base = chosen.api_base or self.api_base
        if "/" not in chosen.model and not api_base:
            raise ConfigError(
                f"{named_by}: unknown model '{chosen.model}'"
                f"{suggestion(chosen.model, self.models.keys() - {name})}. Use a key of `models`,"
                f" a name such as {HOSTED_MODEL} or anthropic/…, or set api_base"
            )
        adapter = _adapter_for(chosen.model, api_base)
        usual = _usual(chosen, api_base)
        # Whatever the settings give replaces the usual value of the same name.
        given = asdict(chosen) | {"api_base": api_base, "api_key_env": self._key_variable(chosen)}
        given |= {
            "name": given.pop("model"),
            "adapter": adapter,
            "timeout": self.limits.llm.timeout,
        }
        given["chain_timeout"] = self.multi_agent.chain_timeout_seconds
        chat, room = self.chat, usual.budget
        history, memory = chat.history_tokens or room.history, chat.memory_tokens or room.memory
        results, tools = chat.result_tokens or room.results, chat.tool_tokens or room.tools
        given["budget"] = Budget(history, memory, results, tools)
        return replace(usual, **{key: value for key, value in given.items() if value is not None})

    def _key_variable(self, chosen: ModelSettings) -> str | None:
        """A key goes only to the endpoint, or else the provider, that it is written beside."""
        if chosen.api_key_env or chosen.api_base:
            return chosen.api_key_env
        own = self.models.get(self.model or "", self.model or "")
        provider = (own if isinstance(own, str) else own.model).partition("/")[0]
        is_beside = self.api_base or chosen.model.startswith(f"{provider}/")
        return self.api_key_env if is_beside else None


def load_settings(layout: Layout) -> Settings:
    settings, read = Settings(), list(settings_files(layout))
    # With no model named, a slip in one of these would start the download of the embedded one.
    models = () if any("model" in data for _, data, _ in read) else _NAMING_A_MODEL
    for path, data, merged in read:
        # Checked after each file, so that a fault is laid at the file that brought it.
        documents.report_unknown_keys(data, Settings, path, _CLOSED, (*_RESTRICTIONS, *models))
        settings = documents.convert(merged, Settings, path)
    return settings


def settings_files(layout: Layout) -> Iterator[tuple[Path, Json, Json]]:
    """Each file that exists, its data, and that laid over the data of the files before it."""
    merged: Json = {}
    for path in (layout.root / name for name in SETTINGS_FILES):
        if path.exists():
            data = documents.parse_yaml(documents.read(path), path)
            yield path, data, (merged := overlay(merged, data))


def overlay(base: Json, override: Json, depth: int = 3) -> Json:
    merged = dict(base)
    if override.get("api_base") and base.get("api_base") not in (None, override["api_base"]):
        merged.pop("api_key_env", None)
    for key, value in override.items():
        if isinstance(value, dict) and depth:
            below = merged.get(key)
            merged[key] = overlay(below if isinstance(below, dict) else {}, value, depth - 1)
        elif value is not None:
            merged[key] = value
    return merged
