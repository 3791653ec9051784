"""The small records that a model file is made of."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr, field_validator

from logitkit.tables.reading import CellFormat, ReadOptions

Role = Literal["numeric", "categorical", "text", "date", "id", "unused"]
ROLES: tuple[Role, ...] = get_args(Role)
Label = StrictBool | StrictInt | StrictStr
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Record(BaseModel):
    """Immutable, with no unknown keys and no NaN or infinity."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ColumnRole(Record):
    """What a column is for, why, how its cells are written, and how many of them were blank in training."""

    name: str
    role: Role
    reason: str
    format: CellFormat | None = None
    blank_share: Share = 0.0

    @field_validator("format")
    @classmethod
    def _check_format(cls, written: CellFormat | None) -> CellFormat | None:
        if written:
            ReadOptions(decimal=written.decimal, date_order=written.date_order)  # raises for unknown values
        return written

    @property
    def is_used(self) -> bool:
        return self.role not in ("id", "unused")


class Cost(Record):
    """What each kind of mistake costs."""

    miss: Positive = 1.0
    false_alarm: Positive = 1.0

    @property
    def threshold(self) -> float:
        """Flagging costs (1 - p) * false_alarm on average, and not flagging p * miss. They are equal here."""
        return self.false_alarm / (self.false_alarm + self.miss)


class Training(Record):
    """Where a model came from.

    `alpha` is the strength of a linear model's penalty, 1 / C. `weight`, `group` and `time` name the columns that
    weighed and split the rows, and `class_shares` has each class's share of the weighted training rows.
    """

    source: str
    rows: Annotated[int, Field(gt=0)]
    alpha: Annotated[float, Field(ge=0)] | None
    l1_ratio: Share
    is_tuned: bool
    seed: int
    kind: Literal["linear", "additive"] = "linear"
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    base_rate: Share | None = None
    class_shares: list[Share] | None = None
