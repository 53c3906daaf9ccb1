"""A fake tool: a value, an exception or a function that a test puts in a tool's place."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from typing import Any, get_args

from msgspec.structs import replace

from router.errors import MismatchError, ToolError, ToolFaultError
from router.text import Json, compact_json
from router.toolbox.base import Context, ToolSpec
from router.toolbox.functions import FunctionTool, as_text

_ANY_ARGUMENTS = {"type": "object", "additionalProperties": True}


@dataclass
class Fake:
    """A stand-in for the tool `name`. `overrides` are the parts of its spec that the test gave."""

    name: str
    answer: Any
    overrides: Json

    @property
    def fixed_result(self) -> str | None:
        """Its result, if it is a plain value."""
        is_plain = not (callable(self.answer) or isinstance(self.answer, BaseException))
        return as_text(self.answer) if is_plain else None

    def spec(self, real: ToolSpec | None) -> ToolSpec:
        return replace(real or self._own_spec, **self.overrides)

    async def run(self, arguments: Json, context: Context) -> str:
        """It fails as a real tool does, but an `assert` in it fails the test."""
        try:
            if self._function is None:
                if (result := self.fixed_result) is None:
                    raise self.answer
                return result
            value = self._function(**self._bound(arguments, context))
            return as_text(await value if inspect.isawaitable(value) else value)
        except (ToolError, MismatchError):
            raise
        except AssertionError as error:
            raise MismatchError(f"an assertion failed in the fake {self.name}: {error}") from error
        except Exception as error:
            raise ToolFaultError(f"{type(error).__name__}: {error}".removesuffix(": ")) from error

    @cached_property
    def _function(self) -> Callable[..., Any] | None:
        answer = self.answer
        if isinstance(answer, type) and issubclass(answer, BaseException):
            return None
        if isinstance(answer, FunctionTool):
            return answer.function
        return answer if callable(answer) else None

    @cached_property
    def _signature(self) -> inspect.Signature:
        assert self._function
        return inspect.signature(self._function, eval_str=True)

    @cached_property
    def _own_spec(self) -> ToolSpec:
        if isinstance(self.answer, FunctionTool):
            return replace(self.answer.spec, name=self.name)
        if self._function is None:
            return ToolSpec(self.name, parameters=_ANY_ARGUMENTS)
        given = self._signature.parameters.values()
        named = [p for p in given if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        named = [p for p in named if not _is_context(p)]

        # Unlike a real tool, a fake may take `**arguments`, or a `context` with no type.
        def plain() -> None: ...

        plain.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
        plain.__annotations__ = {p.name: p.annotation for p in named if p.annotation is not p.empty}
        plain.__doc__ = self._function.__doc__ if inspect.isroutine(self._function) else None
        spec = replace(FunctionTool(plain, "fake", False, None).spec, name=self.name)
        if any(p.kind is p.VAR_KEYWORD for p in given):
            return replace(spec, parameters=spec.parameters | _ANY_ARGUMENTS)
        return spec

    def _bound(self, arguments: Json, context: Context) -> Json:
        """The arguments as the function's annotations want them, with any Context."""
        from pydantic import TypeAdapter  # Too slow for a test that has no such fake.

        named = dict(arguments)
        try:
            for name, parameter in self._signature.parameters.items():
                if _is_context(parameter):
                    named[name] = context
                elif name in named and parameter.annotation is not parameter.empty:
                    adapter = TypeAdapter(parameter.annotation)
                    named[name] = adapter.validate_json(compact_json(named[name]))
            self._signature.bind(**named)
        except (TypeError, ValueError) as error:
            fault = f"the fake {self.name} does not take {compact_json(arguments)}"
            raise MismatchError(f"{fault}: {error}") from None
        return named


def _is_context(parameter: Parameter) -> bool:
    if parameter.annotation is parameter.empty:
        return parameter.name == "context"
    return Context in (parameter.annotation, *get_args(parameter.annotation))
