"""The model file: plain JSON, checked in full before any of it is used."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, StrictInt, ValidationError, model_validator

from logitkit.errors import InputError, worded
from logitkit.tables.columns.bins import Distribution
from logitkit.tables.columns.encoder import Encoder, LinearModel
from logitkit.tables.columns.encodings import Encoding
from logitkit.tables.columns.fields import level_key
from logitkit.tables.columns.schema import ColumnRole, Cost, Label, Record, Share, Training
from logitkit.tables.reading import shown
from logitkit.tables.saving.output import PathLike
from logitkit.tables.saving.scorecard_record import ScorecardRecord

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 2_000_000_000
_FIRST_LOOK = 1000  # characters, which show whether a file is JSON at all
# JSON has no line break inside a string, so this finds only those before a number, or after a list's last.
_LINE_OF_A_NUMBER = re.compile(r"\n(?: *+(?=[-0-9])|(?<=[0-9]\n) *+(?=\]))")


class _Stamp(BaseModel):
    """The part that every version of the format has."""

    format: Literal["logitkit-model"]
    format_version: StrictInt


class ModelFile(Record):
    """Everything that scoring needs. docs/model-file.md describes each key.

    Format 2 only added to format 1, so one class reads both.
    """

    format: Literal["logitkit-model"] = "logitkit-model"
    format_version: Literal[1, 2] = 2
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
    errors: list[list[Annotated[float, Field(ge=0)]]] | None = None
    distributions: list[Distribution] = Field(default_factory=list)
    score_distribution: Distribution | None = None
    scorecard: ScorecardRecord | None = None

    @classmethod
    def of(cls, linear: LinearModel, **keys: Any) -> Self:
        """The file of a fit. `keys` are the others, from `target` to `columns`."""
        return cls(
            encodings=list(linear.encoder.encodings),
            intercepts=linear.intercept.tolist(),
            coefficients=linear.coef.tolist(),
            errors=None if linear.errors is None else linear.errors.tolist(),
            **keys,
        )

    @property
    def id_columns(self) -> list[str]:
        return [column.name for column in self.columns if column.role == "id"]

    def linear_model(self) -> LinearModel:
        """The coefficients as arrays, beside their encodings."""
        errors = None if self.errors is None else np.array(self.errors)
        return LinearModel(Encoder(self.encodings), np.array(self.coefficients), np.array(self.intercepts), errors)

    def to_json(self) -> str:
        """The text of the file, always in the present format. A list of numbers stands on one line."""
        text = self.model_copy(update={"format_version": FORMAT_VERSION}).model_dump_json(indent=1)
        return _LINE_OF_A_NUMBER.sub(" ", text) + "\n"

    @model_validator(mode="after")
    def _check(self) -> Self:
        for demand, is_met in (self._demands_on_classes() | self._demands_on_terms()).items():
            if not is_met:
                raise ValueError(demand)
        return self

    def _demands_on_classes(self) -> dict[str, bool]:
        is_binary = len(self.classes) == 2
        outputs = 1 if is_binary else len(self.classes)
        shares = self.training.class_shares
        steps: list[Any] = (
            [] if self.scorecard is None else [self.scorecard.intercepts, *(s.effects for s in self.scorecard.terms)]
        )
        return {
            "the classes must be distinct": len({level_key(str(label)) for label in self.classes}) == len(self.classes),
            "the classes must be of one type": len(set(map(type, self.classes))) == 1,
            "positive must be the second of two classes": self.positive == (self.classes[1] if is_binary else None),
            "two classes need a threshold": self.threshold is not None or not is_binary,
            "only two classes have a threshold or a cost": is_binary or (self.threshold, self.cost) == (None, None),
            "the coefficients do not match the classes": len(self.intercepts) == len(self.coefficients) == outputs,
            "the class shares do not match the classes": shares is None or len(shares) == len(self.classes),
            "the scorecard does not match the classes": all(len(by_output) == outputs for by_output in steps),
        }

    def _demands_on_terms(self) -> dict[str, bool]:
        roles = {column.name: column.role for column in self.columns}
        sides = [side for encoding in self.encodings for side in encoding.sides]
        widths = [sum(encoding.width for encoding in self.encodings)] * len(self.coefficients)
        bins = [distribution.bins for distribution in self.distributions]
        bins += [] if self.scorecard is None else [side for term in self.scorecard.terms for side in term.sides]
        binned = {(side.field, side.binned_as) for side in sides}
        score = self.score_distribution
        return {
            "column names must be distinct": len({*roles, self.target}) == len(self.columns) + 1,
            "each encoding must suit its column's role": all(
                side.is_suited_to(roles) and side.reads_libsvm == self.is_libsvm for side in sides
            ),
            "the coefficients do not match the encodings": list(map(len, self.coefficients)) == widths,
            "the errors do not match the coefficients": self.errors is None or list(map(len, self.errors)) == widths,
            "each column's bins must suit its encoding": all((item.field, item.kind) in binned for item in bins),
            "the score's bins must be of numbers": score is None or score.bins.kind == "numbers",
        }


def read_model_file(path: PathLike) -> ModelFile:
    """Read and validate a model file. Nothing in it is ever executed."""
    path = Path(path).expanduser()
    name = shown(str(path), 200)
    writer = worded(python="Model.save", command="`logitkit fit --out`")
    not_a_model = InputError(f"{name} is not a logitkit model. Give a file that {writer} wrote.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_FIRST_LOOK)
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
