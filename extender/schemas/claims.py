"""The `claims` annotation that users write, and the `allocation` annotation that Muster writes."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator
from pydantic.alias_generators import to_camel

from extender.model.errors import suggestion
from extender.model.quantity import parse_millis
from extender.schemas.scalars import Quantity, Text, as_text

MAX_CLAIMS = 32
MAX_ALTERNATIVES = 8
MAX_DEVICES = 256  # for one pod, over all its claims
MAX_AMOUNTS = 32


def _above_zero(text: str) -> str:
    if not parse_millis(text):
        raise ValueError("must be above zero")
    return text


def _thousandths(value: Any) -> int:
    try:
        share = Decimal(str(as_text(value))) * 1000
        if share == int(share) and 0 < share <= 1000:
            return int(share)
    except (InvalidOperation, ArithmeticError, ValueError):
        pass
    raise ValueError(f"must be from 0.001 to 1 in steps of 0.001, not {str(value)[:40]}")


def _not_a_flag(value: Any) -> Any:
    return as_text(value) if isinstance(value, bool) else value


Word = Annotated[Text, Field(min_length=1, max_length=253)]
Words = Annotated[list[Word], Field(max_length=MAX_AMOUNTS)]
Count = Annotated[int, Field(ge=1, le=MAX_DEVICES), BeforeValidator(_not_a_flag)]
Shares = Annotated[
    dict[Word, Annotated[Quantity, AfterValidator(_above_zero)]], Field(min_length=1, max_length=MAX_AMOUNTS)
]


class Alternative(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")

    name: Word | None = None
    class_: Word | None = Field(None, alias="class")
    driver: Word | None = None
    selector: Text | None = None
    count: Count | None = None
    max_count: Count | None = None
    each: Shares | None = None
    fraction: Annotated[int, BeforeValidator(_thousandths)] | None = None
    total: Shares | None = None
    match_attributes: Words | None = None
    distinct_attributes: Words | None = None
    admin_access: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, raw: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in raw if isinstance(raw, dict) else ():
            if key not in known:
                raise ValueError(f"{key[:60]} is not a field of a claim{suggestion(key, known)}")
        return raw


class ClaimSpec(Alternative):
    name: Annotated[Word, Field(pattern="^[^/]*$")]  # a ResourceClaim's requests are named with one
    one_of: Annotated[list[Alternative], Field(min_length=1, max_length=MAX_ALTERNATIVES)] | None = None
    scope: Literal["pod", "group"] = "pod"


class AllocatedDevice(BaseModel):
    """Unknown fields are let through, so that a release can be rolled back."""

    model_config = ConfigDict(alias_generator=to_camel)

    claim: str
    driver: str
    pool: str
    device: str
    amounts: dict[str, Quantity] = {}
    admin_access: bool = False
    shared: bool = False  # a share that takes no amount
    grant: str = ""


class Allocation(BaseModel):
    version: Literal[1]
    devices: list[AllocatedDevice]
    consumes: dict[str, dict[str, Quantity]] = {}  # by "pool/device"


CLAIMS: TypeAdapter[list[ClaimSpec]] = TypeAdapter(Annotated[list[ClaimSpec], Field(max_length=MAX_CLAIMS)])
ALLOCATION = TypeAdapter(Allocation)
