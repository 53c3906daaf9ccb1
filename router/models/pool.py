"""Opens each of a project's models once, inside its wrappers."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from pathlib import Path

from router.models.base import Completion, Model, Request, TextSink
from router.models.spend import Ledger, SpendingModel
from router.models.wrappers import DeadlineModel, RedactingModel, RetryingModel, SchemaFallbackModel
from router.secrets import Secrets
from router.settings import EMBEDDED_PREFIX, ModelSpec
from router.storage.locks import queue
from router.storage.threads import in_thread

Intercept = Callable[[Model, ModelSpec], Model]
"""Wraps a live model in one that may answer in its place, as a cassette or a cache does."""


class ProviderModel:
    """A model that opens its provider's adapter on first need. Each adapter is slow to import."""

    def __init__(self, spec: ModelSpec, secrets: Secrets, root: Path) -> None:
        self._spec = spec
        self._secrets = secrets
        self._root = root
        self._adapter: Model | None = None
        self._closers = AsyncExitStack()

    async def complete(self, request: Request, on_text: TextSink | None = None) -> Completion:
        return await (await self.open()).complete(request, on_text)

    async def open(self) -> Model:
        if self._adapter is None:
            async with queue(self):
                self._adapter = self._adapter or await self._new_adapter()
        return self._adapter

    async def aclose(self) -> None:
        """A later call opens it again, in whatever loop that runs."""
        self._adapter = None
        await self._closers.aclose()

    async def _new_adapter(self) -> Model:
        spec = self._spec
        if spec.adapter == "direct":
            from router.models.direct import DirectModel

            direct = DirectModel(spec, self._secrets)
            self._closers.push_async_callback(direct.aclose)
            return direct
        if spec.adapter == "litellm":
            from router.models.via_litellm import LiteLLMModel

            return await in_thread(LiteLLMModel, spec, self._secrets)
        from router.models.embedded.weights import quantised_folder

        folder = await quantised_folder(spec.name.removeprefix(EMBEDDED_PREFIX), self._root)
        # Only now, since the line above explains a missing extra.
        from router.models.embedded.model import EmbeddedModel

        return EmbeddedModel(folder)


class ModelPool:
    """The models of one project. `custom`, if given, answers in place of every provider."""

    def __init__(
        self,
        root: Path,
        secrets: Secrets,
        max_retries: int,
        ledger: Ledger,
        custom: Model | None = None,
        intercept: Intercept | None = None,
    ) -> None:
        self._root = root
        self._secrets = secrets
        self._max_retries = max_retries
        self._ledger = ledger
        self._custom = custom
        self._intercept = intercept
        self._providers: dict[ModelSpec, ProviderModel] = {}
        self._models: dict[ModelSpec, Model] = {}

    async def get(self, spec: ModelSpec) -> Model:
        """The model, ready to be asked. Opening may take minutes, so it is outside any deadline."""
        if not self._intercept:
            await self.open(spec)
        if spec not in self._models:
            self._models[spec] = self._wrapped(spec)
        return self._models[spec]

    async def open(self, spec: ModelSpec) -> None:
        """Do now the download, load or import that the first live call would wait for."""
        if self._custom is None:
            await self._provider(spec).open()

    async def aclose(self) -> None:
        for provider in list(self._providers.values()):
            await provider.aclose()

    def _wrapped(self, spec: ModelSpec) -> Model:
        """From the inside out."""
        model: Model = self._provider(spec) if self._custom is None else self._custom
        model = SpendingModel(model, spec, self._ledger)
        if self._intercept:
            model = self._intercept(model, spec)
        model = RetryingModel(model, spec, self._max_retries)
        model = SchemaFallbackModel(model, spec)
        model = RedactingModel(model, spec, self._secrets)
        return DeadlineModel(model, spec)

    def _provider(self, spec: ModelSpec) -> ProviderModel:
        if spec not in self._providers:
            self._providers[spec] = ProviderModel(spec, self._secrets, self._root)
        return self._providers[spec]
