"""Parse a formula and find the columns that it needs. Only the formula's own text is ever evaluated."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor, Term, Token
from formulaic.transforms import TRANSFORMS

from logitkit.errors import InputError
from logitkit.inference.formula.columns import NamedColumns, suggestion
from logitkit.inference.formula.expressions import column_named, function_named, parse_expression
from logitkit.inference.formula.functions import FUNCTIONS
from logitkit.inference.formula.r_spellings import advice_on_bar, advice_on_function
from logitkit.inference.formula.splines import CURVES

_PARSER = DefaultFormulaParser(feature_flags={"twosided"})
# formulaic's messages are a sentence, then the formula with the faulty part between these signs.
_MARKED = re.compile(r"(.*?)\n\n(.*?)⧛(?:\x1b\[1;31m)?(.*?)(?:\x1b\[0m)?⧚(.*)", re.DOTALL)
_NAMED_ONE = "A column named '1' cannot be told from the intercept. Rename it."


@dataclass(frozen=True)
class ParsedFormula:
    """`outcome` is formulaic's factor and `terms` its right-hand side."""

    text: str
    outcome: Any
    terms: Any
    outcome_columns: list[str]
    # The columns that each factor of the right-hand side reads, by the factor's text.
    factor_columns: dict[str, list[str]]
    is_ordinal: bool = False

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.factor_columns.values() for name in names))

    @cached_property
    def coded_columns(self) -> dict[str, str]:
        """For each factor such as ``C(rank, Treatment(2))``, its column."""
        calls = self._outer_calls("C", "factor")
        return {code: name for code, (argument, aliases) in calls.items() if (name := column_named(argument, aliases))}

    @cached_property
    def categorical_columns(self) -> set[str]:
        """The columns that are used only as categories, so that their values are never amounts."""
        uses = self.factor_columns | {self.outcome.expr: self.outcome_columns}
        as_categories = {*self.coded_columns, *(self.outcome_columns if self.is_ordinal else [])}
        amounts = {name for code, names in uses.items() if code not in as_categories for name in names}
        return {name for names in uses.values() for name in names} - amounts

    @cached_property
    def vouched_columns(self) -> set[str | None]:
        """The columns that are written as ``I(name)`` somewhere, which says that every value is real."""
        return {
            column_named(node.args[0], aliases)
            for tree, aliases in self._trees.values()
            for node in ast.walk(tree)
            if isinstance(node, ast.Call) and function_named(node) == "I"
        }

    @cached_property
    def curves(self) -> dict[str, str]:
        """For each factor such as ``ns(log(age), df=3)``, the code of what it is a curve in."""
        return {code: source_of(argument, aliases) for code, (argument, aliases) in self._outer_calls(*CURVES).items()}

    @cached_property
    def natural_splines(self) -> list[str]:
        return list(self._outer_calls("ns", "rcs"))

    def plain_name(self, factor: str) -> str:
        """A factor as a reader would call it: ``C(rank)`` and ``ns(age, 3)`` by their column, and ``I(x > 5)`` bare."""
        if factor not in self._trees:
            return factor
        tree, aliases = self._trees[factor]
        while isinstance(tree, ast.Call) and function_named(tree) in ("C", "factor", "cut", "I", *CURVES):
            tree = tree.args[0]
        return column_named(tree, aliases) or source_of(tree, aliases).replace("`", "")

    def with_terms(self, terms: Iterable[Any]) -> "ParsedFormula":
        """The same outcome with some of the terms."""
        terms = SimpleFormula(list(terms))
        columns = {factor.expr: self.factor_columns[factor.expr] for term in terms for factor in term.factors}
        return replace(self, terms=terms, factor_columns=columns)

    def straightened(self, curve: str) -> "ParsedFormula":
        """With a straight line in the place of one of the `curves`, in every term that it enters."""
        line = Factor(f"I({self.curves[curve]})", eval_method="python")
        terms = [Term([line if factor.expr == curve else factor for factor in term.factors]) for term in self.terms]
        with_line = replace(self, factor_columns=self.factor_columns | {line.expr: self.factor_columns[curve]})
        return with_line.with_terms(dict.fromkeys(terms))

    @cached_property
    def _trees(self) -> dict[str, tuple[ast.expr, dict[str, str]]]:
        factors = [self.outcome, *(factor for term in self.terms for factor in term.factors)]
        return {
            factor.expr: parse_expression(factor.expr) for factor in factors if factor.eval_method.value == "python"
        }

    def _outer_calls(self, *functions: str) -> dict[str, tuple[ast.expr, dict[str, str]]]:
        """The first argument of each factor that is a call to one of `functions`."""
        return {
            code: (tree.args[0], aliases)
            for code, (tree, aliases) in self._trees.items()
            if isinstance(tree, ast.Call) and function_named(tree) in functions
        }


def quoted(name: str) -> str:
    """A column's name as a formula must write it."""
    return name if name.isidentifier() else f"`{name}`"


def require_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f'The first argument must be a formula such as "y ~ a + b", not a {type(text).__name__}.')


def possible_names(text: str) -> list[str]:
    """The words of a formula that are not called as functions, and whatever it has in backticks."""
    return [ticked or bare for ticked, bare, call in re.findall(r"`([^`]+)`|([\w.]+)(\()?", text) if not call]


def parse_formula(text: str, table: NamedColumns, reserved: Collection[str], *, is_ordinal: bool) -> ParsedFormula:
    """Parse `text`, in which a dot stands for all columns but the outcome's and the `reserved` ones."""
    outcome, terms = _sides(text, ["_"])
    outcome_columns = _factor_columns(outcome, text, table)
    if "." in text or "1" in table.names:
        terms = _sides(text, [name for name in table.names if name not in outcome_columns and name not in reserved])[1]
    factors = [factor for term in terms for factor in term.factors]
    factor_columns = {factor.expr: _factor_columns(factor, text, table) for factor in factors}
    _refuse_idle_operators(text, table)
    if outcome in factors:
        raise InputError(f"The outcome {outcome.expr!r} is on both sides of the formula. Take it off the right.")
    if not factors:
        raise InputError('The formula has no terms. For a model with only an intercept, write "y ~ 1".')
    return ParsedFormula(text, outcome, terms, outcome_columns, factor_columns, is_ordinal)


def expression_columns(code: str, text: str, table: NamedColumns) -> list[str]:
    """The columns that a Python expression reads. Errors point to its place in `text`."""
    names, functions = _names_in(code, table.names)
    known_functions = {**FUNCTIONS, **TRANSFORMS}
    for name in functions:
        if name not in known_functions and not hasattr(builtins, name):
            advice = advice_on_function(name) or f"There is no function {name!r}. {suggestion(name, known_functions)}"
            raise InputError(advice + _place(text, name))
    _require_columns(names, text, table)
    return list(dict.fromkeys(names))


def _sides(text: str, wildcard: list[str]) -> tuple[Any, Any]:
    try:
        parsed = Formula.from_spec(text, parser=_PARSER, context={"__formulaic_variables_available__": wildcard})
    except SyntaxError as error:
        code = (error.text or "").strip()
        advice = " Write C(x) for R's as.factor(x)." if "as.factor" in code else ""
        if "Boundary.knots" in code:
            advice = " Write boundary_knots for R's Boundary.knots."
        if "include.lowest" in code:
            advice = " Write include_lowest for R's include.lowest."
        pointer = _pointer(text, text.find(code), code)
        raise InputError(f"The formula cannot be read: {error.msg}.{advice}{pointer}") from error
    except (FormulaicError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(_syntax_message(text, str(error))) from error
    if isinstance(parsed, SimpleFormula) or not len(parsed.lhs):
        raise InputError(f'The formula {text!r} has no outcome. Write it as "outcome ~ a + b".')
    if len(parsed.lhs) != 1 or len(parsed.lhs[0].factors) != 1:
        raise InputError(f"The left of the formula must be one outcome. {advice_on_function('cbind')}")
    # formulaic knows a factor by its text alone, so such a column would be taken for the intercept.
    if "1" in wildcard and _sides(text, ["_"])[1] != _sides(text, ["__"])[1]:
        raise InputError(_NAMED_ONE)
    return parsed.lhs[0].factors[0], parsed.rhs


def _refuse_idle_operators(text: str, table: NamedColumns) -> None:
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
        takes_a_number = symbol == "-" and re.fullmatch(r"[\d.]+", right or "") and right not in ("0", "1")
        if is_power or takes_a_number:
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
    complaint, before, part, after = marked.groups()
    if "|" in part:
        complaint = advice_on_bar(before, after)
    elif complaint.startswith("Missing operator"):
        complaint += " Put a name with spaces in backticks."
    elif complaint.startswith("Unknown operator"):
        complaint += " Put a comparison inside I(), as in I(x > 5), and a name with signs in backticks."
    return f"The formula cannot be read: {complaint}{_pointer(text, len(before), part)}"


def _pointer(text: str, start: int, part: str) -> str:
    line = re.sub(r"\s", " ", text)
    return f"\n  {line}" + (f"\n  {' ' * start}{'^' * max(len(part), 1)}" if start >= 0 else "")


def _place(text: str, name: str) -> str:
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    return _pointer(text, found.start() if found else -1, name)


def _factor_columns(factor: Any, text: str, table: NamedColumns) -> list[str]:
    if factor.eval_method.value == "literal":
        return []
    if factor.eval_method.value == "python":
        return expression_columns(factor.expr, text, table)
    _require_columns([factor.expr], text, table)
    if factor.expr == "1":
        raise InputError(_NAMED_ONE)
    return [factor.expr]


def _require_columns(names: list[str], text: str, table: NamedColumns) -> None:
    for name in names:
        if name not in table.names:
            advice = table.advice(name)
            if any(name in column and not column.isidentifier() for column in table.names):
                advice += " Put a name with spaces or signs in backticks."
            raise InputError(advice + _place(text, name))


def _names_in(code: str, columns: Collection[str]) -> tuple[list[str], list[str]]:
    """The values and the functions that a Python expression names."""
    try:
        tree, aliases = parse_expression(code)
    except SyntaxError as error:
        raise InputError(f"The term {code!r} cannot be read: {error.msg}.") from error
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Call)]
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    not_columns = {*FUNCTIONS, *TRANSFORMS, "int", "float", "str", "bool"}.difference(columns)
    values, functions = [], []
    for node in nodes:
        name = column_named(node, aliases)
        if name is not None and node in called:
            functions.append(name)
        elif name is not None and name not in not_columns:
            values.append(name)
    return values, functions


def source_of(node: ast.expr, aliases: dict[str, str]) -> str:
    """Code for a part of an expression, with its names back in backticks."""
    return re.sub(r"\w+", lambda word: quoted(aliases[word[0]]) if word[0] in aliases else word[0], ast.unparse(node))
