"""Evaluate one Python expression of a formula, so that it means what a statistician reads in it.

Two things differ from plain Python. Conditions add up as 0 and 1, where NumPy would take their sum for "or". And a
statistic such as ``x.median()`` is that of the fitted rows for ever, where it would be computed anew on each new table.
"""

import ast
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names
from formulaic.utils.layered_mapping import LayeredMapping
from formulaic.utils.stateful_transforms import stateful_eval

from logitkit.inference.formula.functions import FUNCTIONS

_ARITHMETIC = (ast.Add, ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)


def parse_expression(code: str) -> tuple[ast.expr, dict[str, str]]:
    """The syntax tree, and the column for which each stand-in for a name in backticks stands."""
    aliases: dict[str, str] = {}
    source = sanitize_variable_names(code, {}, aliases, template="_column_{}")
    return ast.parse(source, mode="eval").body, aliases


def column_named(node: ast.expr, aliases: Mapping[str, str]) -> str | None:
    """The column's name, if `node` is just a name, a name in backticks or ``Q("name")``."""
    if isinstance(node, ast.Name):
        return aliases.get(node.id, node.id)
    if function_named(node) == "Q" and isinstance(node, ast.Call) and isinstance(node.args[0], ast.Constant):
        return str(node.args[0].value)
    return None


def function_named(node: ast.AST) -> str | None:
    """The function's name, if `node` calls one by a plain name and gives it an argument."""
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args else None


def evaluate_expression(code: str, frame: Any, state: dict[Any, Any], functions: Mapping[str, Any] = FUNCTIONS) -> Any:
    """The value of `code` for the rows of `frame`. What it learns is kept in `state`, and used when next given."""

    def remember(call: int, value: Any) -> Any:
        if call not in state and _is_statistic(value, len(frame)):
            state[call] = value
        return state.get(call, value)

    tree, aliases = parse_expression(code)
    helpers = {"_remember": remember, "_as_number": _as_number, "_joined": _joined}
    helpers |= {alias: frame[name] for alias, name in aliases.items() if name in frame}
    names = LayeredMapping(helpers, LayeredMapping(frame, name="data"), functions, TRANSFORMS)
    with np.errstate(all="ignore"):
        return stateful_eval(ast.unparse(_Rewriter().visit(tree)), names, None, state, None)


def _is_statistic(value: Any, n_rows: int) -> bool:
    """A number, or a few, as against a value for each row."""
    return np.isscalar(value) or (isinstance(value, np.ndarray | pd.Series) and n_rows not in value.shape)


def _as_number(value: Any) -> Any:
    return value.astype(float) if getattr(getattr(value, "dtype", None), "kind", None) == "b" else value


def _joined(is_and: bool, left: Any, right: Any) -> Any:
    """Python reads ``age > 30 & smokes`` as ``age > (30 & smokes)``, which pandas would compute without a word."""
    for one, other in ((np.asarray(left), np.asarray(right)), (np.asarray(right), np.asarray(left))):
        if one.dtype == bool and other.dtype.kind in "iuf" and (other.ndim == 0 or not np.isin(other, [0, 1]).all()):
            raise ValueError("& and | join conditions. Put each comparison in brackets, as in (age > 30) & smokes")
    return operator.and_(left, right) if is_and else operator.or_(left, right)


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), list(arguments), [])


class _Rewriter(ast.NodeTransformer):
    """Passes arithmetic through `_as_number`, & and | through `_joined`, and every call through `_remember`."""

    def __init__(self) -> None:
        self._calls = 0

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, _ARITHMETIC):
            node.left = _call("_as_number", node.left)
            node.right = _call("_as_number", node.right)
        if isinstance(node.op, ast.BitAnd | ast.BitOr):
            return _call("_joined", ast.Constant(isinstance(node.op, ast.BitAnd)), node.left, node.right)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.USub):
            node.operand = _call("_as_number", node.operand)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in ("add", "subtract"):
            node.args = [_call("_as_number", argument) for argument in node.args]
        self._calls += 1
        return _call("_remember", ast.Constant(self._calls), node)

    def _leave_alone(self, node: ast.AST) -> ast.AST:
        """A call in here runs many times, with a different value each time."""
        return node

    visit_Lambda = visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = _leave_alone
