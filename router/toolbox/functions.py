"""`@tool`: a Python function that a model can call."""

import inspect
import re
from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Generic,
    ParamSpec,
    TypeVar,
    get_args,
    get_type_hints,
    overload,
)

import msgspec

from router.errors import ConfigError, ToolError, ToolFaultError
from router.text import Json
from router.toolbox.base import Context, ToolSpec
from router.toolbox.foreign import run_foreign

if TYPE_CHECKING:
    from pydantic import BaseModel

P = ParamSpec("P")
R = TypeVar("R")
_NAME = re.compile(r"[\w.-]{1,128}")


class FunctionTool(Generic[P, R]):
    """A function with `@tool`. It can still be called like the function."""

    def __init__(
        self, function: Callable[P, R], name: str | None, read_only: bool, timeout: float | None
    ) -> None:
        if not callable(function):
            raise TypeError('@tool takes its options by name, as in @tool(name="refund")')
        update_wrapper(self, function)
        self.function = function
        self.name = name or function.__name__
        self.read_only = read_only
        self.timeout = timeout
        if not _NAME.fullmatch(self.name):
            raise ValueError(f"a tool's name has letters, digits, _, . and -, unlike '{self.name}'")
        if not isinstance(read_only, bool):
            raise TypeError("read_only is True or False")
        if timeout is not None and not timeout > 0:
            raise ValueError("timeout is a number of seconds, above 0")

    def __call__(self, *arguments: P.args, **named: P.kwargs) -> R:
        return self.function(*arguments, **named)

    @property
    def place(self) -> str:
        """Its file and line."""
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return f"{code.co_filename}, line {code.co_firstlineno}" if code else self.name

    @cached_property
    def spec(self) -> ToolSpec:
        import docstring_parser  # Like pydantic, too slow for a start that needs no tool.

        try:
            schema = self._model.model_json_schema()
        except Exception as error:  # Annotations are code, and can fail in any way.
            reason = re.split(r"\. Set |\n", str(error))[0]
            raise ConfigError(f"{self.place}: {self.name} cannot be a tool: {reason}") from None
        text = docstring_parser.parse(inspect.getdoc(self.function) or "")
        for parameter in text.params:
            if parameter.description and parameter.arg_name in schema["properties"]:
                schema["properties"][parameter.arg_name].setdefault(
                    "description", parameter.description
                )
        return ToolSpec(self.name, (text.description or "").strip(), schema, self.read_only)

    async def run(self, arguments: Json, context: Context, usual_timeout: float) -> str:
        """Its result as text. One that is late is left behind, since a thread cannot be stopped."""
        named = self._typed(arguments) | dict.fromkeys(self._contexts, context)
        function: Callable[..., Any] = self.function
        seconds = self.timeout or usual_timeout
        try:
            is_async = inspect.iscoroutinefunction(function)
            done = await run_foreign(partial(function, **named), seconds, is_async=is_async)
        except TimeoutError:
            raise ToolError(f"it gave no result in {seconds:g} s", "unknown") from None
        if isinstance(done.error, ToolError):
            raise done.error
        if done.error:
            raise ToolFaultError(f"{type(done.error).__name__}: {done.error}".removesuffix(": "))
        return as_text(done.value)

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def _contexts(self) -> list[str]:
        """The parameters that the runtime fills in."""
        hints = (item for item in self._hints.items() if item[0] != "return")
        return [name for name, hint in hints if Context in (hint, *get_args(hint))]

    @cached_property
    def _model(self) -> "type[BaseModel]":
        """Its fields go by aliases, since a parameter may have a name that pydantic reserves."""
        from pydantic import Field, create_model

        if inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(self.function):
            raise TypeError("it must return its result, and not yield it")
        fields: Json = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"'{parameter}' must be an ordinary parameter, with a name")
            if name == "context" and name not in self._hints:
                raise TypeError("`context` needs a type: Context, if it is the runtime's")
            if name not in self._contexts:
                default = ... if parameter.default is parameter.empty else parameter.default
                hint = Annotated[self._hints.get(name, Any), Field(alias=name)]  # type: ignore[valid-type]
                fields[f"the_{name}"] = hint, default
        return create_model(self.name, __config__={"extra": "forbid"}, **fields)

    def _typed(self, arguments: Json) -> Json:
        from pydantic import ValidationError

        try:
            typed = self._model.model_validate_json(msgspec.json.encode(arguments))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"it was not run: {'; '.join(faults)}") from None
        return {field.removeprefix("the_"): value for field, value in typed}


@overload
def tool(function: Callable[P, R], /) -> FunctionTool[P, R]: ...
@overload
def tool(
    *, read_only: bool = False, name: str | None = None, timeout: float | None = None
) -> Callable[[Callable[P, R]], FunctionTool[P, R]]: ...
def tool(
    function: Callable[P, R] | None = None,
    /,
    *,
    read_only: bool = False,
    name: str | None = None,
    timeout: float | None = None,
) -> Any:
    """Make a function a tool. Its signature and docstring are what the model is told.

    It counts as having effects unless it is `read_only`. `timeout` replaces limits.tools.timeout.
    """
    make = partial(FunctionTool, name=name, read_only=read_only, timeout=timeout)
    return make if function is None else make(function)


def as_text(value: object) -> str:
    """A result as the model reads it: text as it is, and anything else as JSON."""
    from pydantic_core import to_json

    if isinstance(value, bytes):
        return f"({len(value):,} bytes that are not text)"
    if not isinstance(value, str | None):
        try:
            value = to_json(value, fallback=_plain).decode()
        except ValueError:  # The tool has run, so this must not pass for its failure.
            value = repr(value)
    return (value or "").encode(errors="replace").decode()


def _plain(value: object) -> object:
    return msgspec.to_builtins(value) if isinstance(value, msgspec.Struct) else str(value)
