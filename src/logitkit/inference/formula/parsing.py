"""Parse a formula and find the columns that it needs. Only the formula's own text is ever evaluated."""

import ast
import builtins
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Token
from formulaic.transforms import TRANSFORMS
from formulaic.transforms import C as formulaic_categorical
from formulaic.utils.code import sanitize_variable_names

from logitkit.errors import InputError
from logitkit.inference.formula.columns import Columns, as_categories, listed, suggestion

_PARSER = DefaultFormulaParser(feature_flags={"twosided"})
_MARKED = re.compile(r"(.*?)\n\n(.*?)⧛(?:\x1b\[1;31m)?(.*?)(?:\x1b\[0m)?⧚(.*)", re.DOTALL)


def _categorical(values: Any, *contrasts: Any, levels: Any = None, **options: Any) -> Any:
    """formulaic's `C`, but whole numbers are labelled as integers and no value is silently coded as the reference."""
    categories = as_categories(pd.Series(values))
    if categories.isna().any():
        raise ValueError("some of its values are missing")
    if levels is not None:
        levels = list(levels)
        if unlisted := [level for level in categories.cat.categories if level not in levels]:
            raise ValueError(f"levels= lacks {listed(unlisted)}")
    return formulaic_categorical(categories, *contrasts, levels=levels, **options)


# What a formula may call besides formulaic's own transforms.
FUNCTIONS: dict[str, Any] = {"C": _categorical, "factor": _categorical, "sqrt": np.sqrt, "log1p": np.log1p}


@dataclass(frozen=True)
class ParsedFormula:
    """`outcome` is formulaic's factor and `terms` its right-hand side."""

    text: str
    outcome: Any
    terms: Any
    outcome_columns: list[str]
    # The columns that each factor of the right-hand side reads, by the factor's text.
    factor_columns: dict[str, list[str]]

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.factor_columns.values() for name in names))


def possible_names(text: str) -> list[str]:
    """The words of a formula that are not called as functions, and whatever it has in backticks."""
    if not isinstance(text, str):
        raise InputError(f'The first argument must be a formula such as "y ~ a + b", not a {type(text).__name__}.')
    return [quoted or bare for quoted, bare, call in re.findall(r"`([^`]+)`|([\w.]+)(\()?", text) if not call]


def parse_formula(text: str, table: Columns, reserved: Collection[str] = ()) -> ParsedFormula:
    """Parse `text`, in which a dot stands for all columns but the outcome's and the `reserved` ones."""
    outcome = _sides(text, ["_"])[0]
    outcome_columns = _columns_of(outcome, text, table)
    terms = _sides(text, [name for name in table.names if name not in outcome_columns and name not in reserved])[1]
    factors = [factor for term in terms for factor in term.factors]
    parsed = ParsedFormula(
        text, outcome, terms, outcome_columns, {factor.expr: _columns_of(factor, text, table) for factor in factors}
    )
    _refuse_idle_operators(text, table)
    if outcome in factors:
        raise InputError(f"The outcome {outcome.expr!r} is on both sides of the formula. Take it off the right.")
    if not factors:
        raise InputError('The formula has no terms. For a model with only an intercept, write "y ~ 1".')
    return parsed


def _sides(text: str, wildcard: list[str]) -> tuple[Any, Any]:
    try:
        parsed = Formula.from_spec(text, parser=_PARSER, context={"__formulaic_variables_available__": wildcard})
    except SyntaxError as error:
        code = (error.text or "").strip()
        raise InputError(f"The formula cannot be read: {error.msg}.{_pointer(text, text.find(code), code)}") from error
    except (FormulaicError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(_syntax_message(text, str(error))) from error
    if isinstance(parsed, SimpleFormula) or not len(parsed.lhs):
        raise InputError(f'The formula {text!r} has no outcome. Write it as "outcome ~ a + b".')
    if len(parsed.lhs) != 1 or len(parsed.lhs[0].factors) != 1 or parsed.lhs[0].factors[0].expr.startswith("cbind("):
        raise InputError(
            "The left of the formula must be one outcome. For counts, put the successes there and name the totals "
            "with trials=."
        )
    # formulaic knows a factor by its text alone, so such a column would be taken for the intercept.
    if "1" in wildcard and _sides(text, ["_"])[1] != _sides(text, ["__"])[1]:
        raise InputError("A column named '1' cannot be told from the intercept. Rename it.")
    return parsed.lhs[0].factors[0], parsed.rhs


def _refuse_idle_operators(text: str, table: Columns) -> None:
    """Between terms the operators are those of sets, so arithmetic, or taking away a misspelt name, does nothing."""
    waiting = [(_PARSER.get_ast(text), False)]
    while waiting:
        node, is_removed = waiting.pop()
        if isinstance(node, Token):
            if is_removed and node.kind is Token.Kind.NAME and node.token not in table.names:
                raise InputError(table.advice(node.token) + _place(text, node.token))
            continue
        symbol = node.operator.symbol
        left, right = (side.token if isinstance(side, Token) else None for side in [None, None, *node.args][-2:])
        is_power = left is not None and (symbol in ("**", "^") or (symbol in ("*", ":") and left == right))
        if is_power or (symbol == "-" and re.fullmatch(r"[\d.]+", right or "") and right not in ("0", "1")):
            example = "I(x**2)" if is_power else f"I(x - {right})"
            raise InputError(
                f"Between terms {symbol!r} is not arithmetic, and would do nothing here. Put arithmetic inside I(), "
                f"as in {example}.{_pointer(text, node.args[-1].source_start, right or '')}"
            )
        waiting += [(side, is_removed or (symbol == "-" and side is node.args[-1])) for side in node.args]


def _syntax_message(text: str, problem: str) -> str:
    marked = _MARKED.fullmatch(problem)
    if marked is None:
        return f"The formula {text!r} cannot be read: {problem}"
    advice = " Put a name with spaces in backticks." if problem.startswith("Missing operator") else ""
    if problem.startswith("Unknown operator"):
        advice = " Put a comparison inside I(), as in I(x > 5), and a name with signs in backticks."
    return f"The formula cannot be read: {marked[1]}{advice}{_pointer(text, len(marked[2]), marked[3])}"


def _pointer(text: str, start: int, part: str) -> str:
    line = re.sub(r"\s", " ", text)
    return f"\n  {line}" + (f"\n  {' ' * start}{'^' * max(len(part), 1)}" if start >= 0 else "")


def _columns_of(factor: Any, text: str, table: Columns) -> list[str]:
    columns = table.names
    if factor.eval_method.value == "literal":
        return []
    names, functions = ([factor.expr], []) if factor.eval_method.value == "lookup" else _names_in(factor.expr, columns)
    known_functions = {**FUNCTIONS, **TRANSFORMS}
    for name in functions:
        if name == "offset":
            raise InputError("An offset is not written in the formula. Give it with offset=.")
        if name not in known_functions and not hasattr(builtins, name):
            raise InputError(f"There is no function {name!r}. {suggestion(name, known_functions)}{_place(text, name)}")
    for name in names:
        if name not in columns:
            advice = table.advice(name)
            if any(name in column and not column.isidentifier() for column in columns):
                advice += " Put a name with spaces or signs in backticks."
            raise InputError(advice + _place(text, name))
    if factor.expr == "1":
        raise InputError("A column named '1' cannot be told from the intercept. Rename it.")
    return list(dict.fromkeys(names))


def _place(text: str, name: str) -> str:
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    return _pointer(text, found.start() if found else -1, name)


def _names_in(code: str, columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """The values and the functions that a Python expression names."""
    aliases: dict[str, str] = {}
    try:
        nodes = list(ast.walk(ast.parse(sanitize_variable_names(code, {}, aliases), mode="eval")))
    except SyntaxError as error:
        raise InputError(f"The term {code!r} cannot be read: {error.msg}.") from error
    calls = [node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
    called = [call.func for call in calls]
    values, functions = [], []
    for node in nodes:
        if isinstance(node, ast.Name):
            name = aliases.get(node.id, node.id)
            if node in called:
                functions.append(name)
            elif name in columns or name not in {*FUNCTIONS, *TRANSFORMS, "int", "float", "str", "bool"}:
                values.append(name)
    quoted = [call.args[0] for call in calls if ast.unparse(call.func) == "Q" and call.args]
    return values + [str(name.value) for name in quoted if isinstance(name, ast.Constant)], functions
