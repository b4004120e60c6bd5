"""Field types that forgive an unquoted number, and errors that name the field."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from extender.model.errors import InputError
from extender.model.quantity import parse_millis

T = TypeVar("T")


class WrittenInt(int):
    """A number from YAML with its spelling, since `010` and `1.10` are other labels than `8` and `1.1`."""

    text: str

    def __new__(cls, value: int, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number


class WrittenFloat(float):
    text: str

    def __new__(cls, value: float, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number


def as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, WrittenInt | WrittenFloat):
        return value.text
    return str(value) if isinstance(value, int | float) else value


def _as_label(value: Any) -> Any:
    return "" if value is None else as_text(value)


def _checked_quantity(text: str) -> str:
    parse_millis(text)
    return text


Text = Annotated[str, BeforeValidator(as_text)]
LabelValue = Annotated[str, BeforeValidator(_as_label)]
Quantity = Annotated[str, BeforeValidator(as_text), AfterValidator(_checked_quantity)]


def validate(adapter: TypeAdapter[T], value: Any) -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        raise InputError(_first_fault(error)) from error


def _first_fault(error: ValidationError) -> str:
    fault = error.errors(include_url=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).removeprefix(".")
    match fault["type"]:
        case "value_error":
            problem = fault["msg"].removeprefix("Value error, ")
        case "missing":
            problem = "is missing"
        case "extra_forbidden":
            problem = "is not a known field"
        case "dict_type" | "model_type":
            problem = f"should be a mapping, not {_brief(fault['input'])}"
        case "too_short" if not fault["input"]:
            problem = "must not be empty"
        case "too_long" | "string_too_long":
            problem = f"is over the limit of {fault['ctx']['max_length']:,}"
        case _:
            problem = f"{fault['msg'].removeprefix('Input ')}, not {_brief(fault['input'])}"
    return f"{path}: {problem}" if path else problem


def _brief(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "nothing" if value is None else repr(value)[:60]
