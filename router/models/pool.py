"""Opens each of a project's models once, inside its wrappers."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from msgspec import Struct, field

from router.errors import ConfigError, missing_extra
from router.models.allowances import Allowances
from router.models.base import Completion, Model, Request, TextSink
from router.models.repetition import LoopEndingModel
from router.models.spend import Ledger
from router.models.spending import SpendingModel
from router.models.wrappers import DeadlineModel, RedactingModel, RetryingModel, SchemaFallbackModel
from router.secrets import Secrets
from router.settings import EMBEDDED_PREFIX, ModelSpec
from router.storage.locks import queue
from router.storage.threads import in_thread

Intercept = Callable[[Model, ModelSpec], Model]
"""Wraps a live model in one that may answer in its place, as a cassette or a cache does."""


class ModelPool(Struct):
    """The models of one project. `custom`, if given, answers in place of every provider."""

    root: Path
    secrets: Secrets
    max_retries: int
    ledger: Ledger
    allowances: Allowances | None
    custom: Model | None
    intercept: Intercept | None
    adapters: dict[ModelSpec, Model] = {}
    wrapped: dict[ModelSpec, Model] = {}
    closers: AsyncExitStack = field(default_factory=AsyncExitStack)

    async def get(self, spec: ModelSpec) -> Model:
        """The model, ready to be asked. Opening may take minutes, so it is outside any deadline."""
        if not self.intercept:
            await self.open(spec)
        if spec not in self.wrapped:
            model: Model = _ProviderModel(self, spec)
            model = LoopEndingModel(model, spec) if spec.small else model
            model = SpendingModel(model, spec, self.ledger, self.allowances)
            model = self.intercept(model, spec) if self.intercept else model
            model = RetryingModel(model, spec, self.max_retries)
            model = SchemaFallbackModel(model, spec)
            model = RedactingModel(model, spec, self.secrets)
            self.wrapped[spec] = DeadlineModel(model, spec)
        return self.wrapped[spec]

    async def open(self, spec: ModelSpec) -> Model:
        """The bare adapter, after any download, load or import that it needs."""
        if self.custom is not None:
            return self.custom
        if spec not in self.adapters:
            async with queue((id(self), spec)):
                self.adapters[spec] = self.adapters.get(spec) or await self._new_adapter(spec)
        return self.adapters[spec]

    async def aclose(self) -> None:
        """Close the adapters. A later call opens them again, in whatever loop it runs."""
        self.adapters.clear()
        await self.closers.aclose()

    async def _new_adapter(self, spec: ModelSpec) -> Model:
        """Each is imported only here, since each is slow to import or needs an extra."""
        if spec.adapter == "direct":
            from router.models.direct import DirectModel

            self.closers.push_async_callback((direct := DirectModel(spec, self.secrets)).aclose)
            return direct
        if spec.adapter == "litellm":
            from router.models.via_litellm import LiteLLMModel

            return await in_thread(LiteLLMModel, spec, self.secrets)
        if advice := missing_extra("the embedded model", "local"):
            raise ConfigError(f"{advice}. Or name another model in reyn.yaml")
        from router.models.embedded.model import EmbeddedModel
        from router.models.embedded.weights import gguf_file

        return EmbeddedModel(await gguf_file(spec.name.removeprefix(EMBEDDED_PREFIX), self.root))


class _ProviderModel(Struct):
    """The innermost model, which opens its adapter when a call first reaches it."""

    pool: ModelPool
    spec: ModelSpec

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await (await self.pool.open(self.spec)).complete(request, on_text)
