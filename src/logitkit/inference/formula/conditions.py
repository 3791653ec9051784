"""A condition on the rows, such as a survey's domain, read as R's `subset` or pandas' `query` would read it.

In Python ``&`` binds more tightly than a comparison, and ``and`` fails on a column. Here both join whole comparisons.
"""

import ast
import operator
import re
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns, is_categorical, is_missing, plain
from logitkit.inference.formula.expressions import evaluate_expression, parse_expression
from logitkit.inference.formula.parsing import expression_columns, source_of
from logitkit.inference.formula.rows import complete_rows, plain_frame

_WORDS = {"&": " and ", "&&": " and ", "|": " or ", "||": " or ", "!": " not ", "%in%": " in "}
# Quoted text is matched too, so that the signs inside it are passed over.
_SIGNS = re.compile(r"""`[^`]*`|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|&&?|\|\|?|!(?!=)|%in%""")


def condition_values(text: str, table: NamedColumns) -> Any:
    """True, false or unknown for each row. "a or b" is true where a is, even if b is unknown."""
    code = _SIGNS.sub(lambda sign: _WORDS.get(sign[0], sign[0]), text).strip()
    expression_columns(code, text, table)
    tree, aliases = parse_expression(code)

    def value_of(node: ast.expr) -> Any:
        if isinstance(node, ast.BoolOp):
            return reduce(operator.and_ if isinstance(node.op, ast.And) else operator.or_, map(value_of, node.values))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.Invert):
            return ~value_of(node.operand)
        if isinstance(node, ast.Compare) and len(node.ops) > 1:
            links = zip(pairwise([node.left, *node.comparators]), node.ops, strict=True)
            return value_of(ast.BoolOp(ast.And(), [ast.Compare(low, [sign], [high]) for (low, high), sign in links]))
        part = source_of(_RowByRow().visit(node), aliases)
        return truth_values(_part_values(part, text, table), f"The condition {part!r}")

    return value_of(tree)


def truth_values(values: Any, name: str) -> Any:
    """Booleans, or 0 and 1, as a Series that keeps its blanks."""
    is_known = ~is_missing(values)
    truths = pd.Series(pd.NA, index=range(len(values)), dtype="boolean")
    if is_known.any():
        known = plain(values[is_known])
        if is_categorical(known) or (known.dtype != bool and not known.isin([0, 1]).all()):
            raise InputError(f'{name} must be true or false for each row, as "age >= 18" is.')
        truths[is_known] = known.to_numpy(dtype=bool)
    return truths


def _part_values(part: str, text: str, table: NamedColumns) -> Any:
    """Missing where a column that the part reads is."""
    columns = {name: table.column(name) for name in expression_columns(part, text, table)}
    complete = complete_rows(list(columns.values()), len(table.rows))
    try:
        values = np.asarray(evaluate_expression(part, plain_frame(columns, complete), {}))
        return pd.Series(values, index=np.flatnonzero(complete)).reindex(range(len(complete)))
    except Exception as error:
        raise InputError(f"The condition {text!r} cannot be computed: {str(error).rstrip('.')}.") from error


class _RowByRow(ast.NodeTransformer):
    """Writes ``and``, ``or`` and ``in`` in the forms that work on whole columns."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        sign = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        return reduce(lambda left, right: ast.BinOp(left, sign, right), node.values)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ops[0], ast.In | ast.NotIn):
            return node
        is_listed = ast.Call(ast.Attribute(node.left, "isin"), [node.comparators[0]], [])
        return is_listed if isinstance(node.ops[0], ast.In) else ast.UnaryOp(ast.Invert(), is_listed)
