"""An ONNX graph that is built a node at a time."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ML_DOMAIN = "ai.onnx.ml"
# The first versions with the operators on strings, which ONNX Runtime has from 1.18.
OPSETS = {"": 20, ML_DOMAIN: 2}
IR_VERSION = 9


class Graph:
    """Values are named by strings. The graph's own names begin with `prefix`, which no input's name may."""

    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._names = (f"{prefix}{number}" for number in count(1))
        self._constants: dict[tuple[str, str], str] = {}

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add a node with one output, and give its name."""
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(self, n_outputs: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [next(self._names) for _ in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def doubles(self, values: Any) -> str:
        return self._constant(values, np.float64)

    def integers(self, values: Any) -> str:
        return self._constant(values, np.int64)

    def strings(self, values: Any) -> str:
        return self._constant(values, object)

    def as_doubles(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.DOUBLE)

    def as_integers(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.INT64)

    def as_strings(self, value: str) -> str:
        return self.add("Cast", value, to=TensorProto.STRING)

    def as_column(self, value: str) -> str:
        """From (rows,) to (rows, 1)."""
        return self.add("Unsqueeze", value, self.integers([1]))

    def scaled(self, value: str, times: float) -> str:
        return self.add("Mul", value, self.doubles(times))

    def floor(self, value: str, times: float = 1, plus: float = 0, over: float = 1) -> str:
        """``floor((times * value + plus) / over)``"""
        shifted = self.add("Add", self.scaled(value, times), self.doubles(plus))
        return self.add("Floor", self.add("Div", shifted, self.doubles(over)))

    def required(self, value: str, is_sound: str, message: str) -> str:
        """`value`, in a run that stops unless every row is sound.

        ONNX has no assertion, but an index out of bounds is an error, in which a runtime names the node.
        """
        index = self.as_integers(self.add("Not", is_sound))
        return self.add("Add", value, self.add("Gather", self.doubles([0]), index, name=message))

    def look_up(self, keys: str, table: Mapping[str, int] | Mapping[int, int], default: int) -> str:
        """Each key's entry in a hash table, which must not be empty."""
        listed: dict[str, Any] = {"keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s": list(table)}
        return self.add(
            "LabelEncoder", keys, domain=ML_DOMAIN, values_int64s=list(table.values()), default_int64=default, **listed
        )

    def _constant(self, values: Any, dtype: Any) -> str:
        """An array is stored as it comes. A number, a string or a list of them is stored once."""
        key = None if isinstance(values, np.ndarray) else (str(dtype), repr(values))
        if key is not None and key in self._constants:
            return self._constants[key]
        name = next(self._names)
        self.initializers.append(numpy_helper.from_array(np.array(values, dtype=dtype), name))
        if key is not None:
            self._constants[key] = name
        return name
