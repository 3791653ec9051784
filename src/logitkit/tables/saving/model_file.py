"""The model file: plain JSON, checked in full before any of it is used."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictInt, ValidationError, model_validator

from logitkit.errors import InputError
from logitkit.tables.columns.encodings import Encoding
from logitkit.tables.columns.fields import level_key
from logitkit.tables.columns.schema import ColumnRole, Cost, Label, Record, Share, Training
from logitkit.tables.reading import shown
from logitkit.tables.saving.output import PathLike

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2_000_000_000
_ALLOWED = {
    "numeric": {("number", "value"), ("sparse", "value")},
    "categorical": {("category", "value")},
    "text": {("words", "value")},
    "date": {("number", "time"), ("category", "month"), ("category", "weekday"), ("category", "hour")},
}


class _Stamp(BaseModel):
    """The part that every version of the format has."""

    format: Literal["logitkit-model"]
    format_version: StrictInt


class ModelFile(Record):
    """Everything that scoring needs. docs/model-file.md describes each key."""

    format: Literal["logitkit-model"] = "logitkit-model"
    format_version: Literal[1] = 1
    target: str
    target_position: Annotated[int, Field(ge=0)]
    classes: Annotated[list[Label], Field(min_length=2)]
    positive: Label | None
    positive_reason: str
    threshold: Share | None
    threshold_reason: str
    cost: Cost | None
    training: Training
    is_libsvm: bool
    missing: list[str] = Field(default_factory=list)
    columns: list[ColumnRole]
    encodings: list[Encoding]
    intercepts: list[float]
    coefficients: list[list[float]]

    @model_validator(mode="after")
    def _check(self) -> Self:
        is_binary = len(self.classes) == 2
        outputs, width = 1 if is_binary else len(self.classes), sum(encoding.width for encoding in self.encodings)
        roles = {column.name: column.role for column in self.columns}
        demands = {
            "the classes must be distinct": len({level_key(str(label)) for label in self.classes}) == len(self.classes),
            "the classes must be of one type": len(set(map(type, self.classes))) == 1,
            "positive must be the second of two classes": self.positive == (self.classes[1] if is_binary else None),
            "two classes need a threshold": self.threshold is not None or not is_binary,
            "only two classes have a threshold or a cost": is_binary or (self.threshold, self.cost) == (None, None),
            "column names must be distinct": len({*roles, self.target}) == len(self.columns) + 1,
            "each encoding must suit its column's role": all(
                (encoding.kind, encoding.part) in _ALLOWED.get(roles.get(encoding.column, ""), ())
                and (encoding.kind == "sparse") == self.is_libsvm
                for encoding in self.encodings
            ),
            "the coefficients do not match the classes": len(self.intercepts) == len(self.coefficients) == outputs,
            "the coefficients do not match the encodings": all(len(row) == width for row in self.coefficients),
        }
        for demand, is_met in demands.items():
            if not is_met:
                raise ValueError(demand)
        return self


def read_model_file(path: PathLike) -> ModelFile:
    """Read and validate a model file. Nothing in it is ever executed."""
    path = Path(path).expanduser()
    name = shown(str(path), 200)
    not_a_model = InputError(f"{name} is not a logitkit model. Give a file that `logitkit fit --out` wrote.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(1000)
            if not text.lstrip().startswith("{") or path.stat().st_size > MAX_MODEL_BYTES:
                raise not_a_model
            text += file.read()
    except UnicodeDecodeError:
        raise not_a_model from None
    except OSError as error:
        raise InputError(f"The model {name} cannot be read: {error.strerror}.") from None

    try:
        version = _Stamp.model_validate_json(text).format_version
        if version > FORMAT_VERSION:
            raise InputError(
                f"{name} has model format {version}, which is newer than this logitkit reads ({FORMAT_VERSION}). "
                "Upgrade logitkit, or fit the model again with this one."
            )
        return ModelFile.model_validate_json(text, strict=True)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["loc"] == ("format",):
            raise not_a_model from None
        where = f" at {shown('.'.join(map(str, fault['loc'])))}" if fault["loc"] else ""
        why = fault["msg"].removeprefix("Value error, ")[:200]
        raise InputError(f"The model {name} is damaged{where}: {why}. Restore it, or fit it again.") from None
