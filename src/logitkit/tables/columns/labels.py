"""The target column: its classes, which of them is positive, and each row's."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.errors import InputError, option, worded
from logitkit.inputs.positive_class import PositiveClass, choose_positive
from logitkit.tables.columns.fields import BLANK, FLAG_SPELLINGS, Levels, level_key, positions_in, read_levels
from logitkit.tables.columns.letter_case import case_matters
from logitkit.tables.columns.schema import Label
from logitkit.tables.reading import Column, listed, shown
from logitkit.tables.reading.cells import tidy

# A mapping, or rules written "old=new" as on the command line.
LabelMap = Mapping[Any, Any] | Sequence[str]

MAX_CLASSES = 1_000
_MOST_NUMBERED_CLASSES = 20
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})([.,]00?)?")
_NUMBER = re.compile(r"[-+(]?\W? ?[.,]?\d[\d.,' ]*(e[-+]?\d+)? ?\W?")


def read_labels(column: Column, label_map: LabelMap | None) -> Levels:
    """Each row's label, after the mapping. A row without one has the key `BLANK`."""
    if not label_map:
        return read_levels(column.text())
    labels = spelled_levels(column)
    rules = _rules(label_map, labels.keys)
    are_blank = tidy(pa.array(labels.names, pa.string())).is_null().to_pylist()
    renamed = [
        rules.get(key, rules.get(BLANK, BLANK) if is_blank else name)
        for key, name, is_blank in zip(labels.keys, labels.names, are_blank, strict=True)
    ]
    return read_levels(pa.array(renamed, pa.string()).take(labels.codes))


def marker_notes(column: Column, label_map: LabelMap | None) -> list[str]:
    """Name the labels, such as NA, that were taken for blanks."""
    markers = column.markers()
    rules = _rules(label_map or {}, [BLANK, *map(level_key, markers)])
    if hidden := [marker for marker in markers if not {level_key(marker), BLANK} & set(rules)]:
        rule = option("label_map", {hidden[0]: "NAME"})
        return [f"The label {listed(hidden)} was read as blank. If it is a class, name it with {rule}."]
    return []


def idle_rule_notes(column: Column, label_map: LabelMap | None) -> list[str]:
    """Name the rules that match no label, as a misspelled one does."""
    if not label_map:
        return []
    keys = spelled_levels(column).keys
    idle = [key for key in _rules(label_map, keys) if key and key not in keys]
    if not idle:
        return []
    return [f"{option('label_map')} changed nothing for {listed(idle)}: {column.table.source} has no such label."]


def spelled_levels(column: Column) -> Levels:
    """As `read_levels`, but a marker such as NA is a level of its own."""
    return read_levels(tidy(column.original(), markers=(BLANK,)))


def find_classes(column: Column, labels: Levels, positive: Any, trusted: bool) -> tuple[list[Label], str]:
    """The classes, with the positive one of two last, and why it is positive. `trusted` allows any numbers."""
    found = [index for index, key in enumerate(labels.keys) if key != BLANK]
    _check_classes(column, labels, found, trusted)
    typed = _typed([labels.names[index] for index in found], pa.types.is_boolean(column.values.type))
    label_of = dict(zip(found, typed, strict=True))
    found.sort(key=lambda index: label_of[index] if isinstance(label_of[index], int) else labels.keys[index])
    classes = [label_of[index] for index in found]
    if len(classes) > 2:
        if positive is not None:
            raise InputError(
                f"{option('positive')} needs two classes, and {shown(column.name)} has {len(classes)}. "
                f"{option('label_map', {'OLD': 'NEW'})} merges some."
            )
        return classes, ""
    chosen = _choose_positive(column, classes, labels.counts()[found].tolist(), positive)
    return [classes[1 - chosen.position], classes[chosen.position]], chosen.reason


def class_codes(column: Column, labels: Levels, classes: Sequence[Label]) -> Ints:
    """Each row's position among the classes, or -1 where it has no label. An unknown label is refused."""
    class_of = {level_key(str(label)): label for label in classes}
    positions = positions_in(list(class_of), labels.keys)
    unknown = [index for index, key in enumerate(labels.keys) if positions[index] < 0 and key != BLANK]
    if unknown:
        rules = {}
        for index in unknown[:5]:
            nearest = difflib.get_close_matches(labels.keys[index][:100], class_of, n=1)
            rules[labels.names[index][:60]] = class_of[nearest[0]] if nearest else "CLASS"
        first = column.table.place(int(np.argmax(np.isin(labels.codes, unknown))))
        raise InputError(
            f"Column {shown(column.name)} has labels that the model does not know, first on {first}: "
            f"{listed([labels.names[index] for index in unknown])}. Its classes are {listed(classes)}. "
            f"If they are other spellings, add {option('label_map', rules)}."
        )
    return positions[labels.codes]


def _choose_positive(column: Column, classes: list[Label], counts: list[int], asked: Any) -> PositiveClass:
    keys = [level_key(str(label)) for label in classes]
    code_of = {level_key(label): level_key(f"{code:g}") for code, label in column.value_labels.items()}
    codes = [code_of.get(key, key) for key in keys]
    if asked is not None:
        known = dict(zip([*codes, *keys], classes * 2, strict=True))
        asked = known.get(level_key(str(asked)), asked)
    chosen = choose_positive(classes, counts, asked, option_name="positive")
    if not chosen.is_settled and codes != keys:  # such as 0 for "domestic" and 1 for "foreign"
        by_code = choose_positive(codes, counts, option_name="positive")
        return by_code if by_code.is_settled else chosen
    return chosen


def _check_classes(column: Column, labels: Levels, found: list[int], trusted: bool) -> None:
    """Refuse a target that cannot be learned. `found` has the positions of the labels that are not blank."""
    name = shown(column.name)
    if not trusted and len(found) <= MAX_CLASSES and case_matters(column.text()):
        raise InputError(
            f"The target {name} holds {listed(column.text().drop_null().unique().to_pylist())}. Some seem to be "
            "classes that differ only in letter case, which is ignored in a target. Give each a name of its own, or "
            f"merge them with {_as_classes(column)}."
        )
    if len(found) < 2:
        held = f"only {shown(labels.names[found[0]])}" if found else "nothing"
        message = f"The target {name} holds {held}. A model needs rows of at least two classes."
        if len(labels.keys) > 1:
            message += f" If its blanks are the other class, name it with {option('label_map', {BLANK: 'NAME'})}."
        raise InputError(message)
    keys = [labels.keys[index] for index in found]
    _check_discrete(column, keys, trusted)
    if not trusted:
        _check_one_spelling(column, keys)
    counts = labels.counts()[found]
    if counts.min() < 2:
        lone = found[counts.argmin()]
        label = labels.names[lone][:60]
        raise column.error(
            int(np.argmax(labels.codes == lone)),
            "is the only row of its class, so it cannot be both learned and tested. Correct it with "
            f"{option('label_map', {label: 'NEW'})}, or leave its row out with {option('label_map', {label: None})}.",
        )


def _as_classes(column: Column) -> str:
    """The option that takes a target's values as its classes, whatever they look like."""
    return option("roles", {column.name[:60]: "categorical"})


def _rules(label_map: LabelMap, keys: list[str]) -> dict[str, str]:
    if isinstance(label_map, Mapping):
        return {level_key(str(old)): BLANK if new is None else str(new) for old, new in label_map.items()}
    rules = {}
    for rule in label_map:
        if "=" not in rule:
            form = worded(python="a dict, or a list of OLD=NEW", command="OLD=NEW")
            raise InputError(f"{option('label_map')} takes {form}, such as 'Y=Yes', not {shown(rule)}.")
        # Labels may hold "=" themselves, as "<=50K" does. The right one has a label of the file before it.
        cuts = [found.start() for found in re.finditer("=", rule) if level_key(rule[: found.start()]) in keys]
        cut = cuts[-1] if cuts else rule.rindex("=")
        rules[level_key(rule[:cut])] = rule[cut + 1 :].strip()
    return rules


def _check_discrete(column: Column, keys: list[str], trusted: bool) -> None:
    are_numbers = len(keys) > 2 and not trusted and all(map(_NUMBER.fullmatch, keys))
    if are_numbers and (len(keys) > _MOST_NUMBERED_CLASSES or not all(map(_INTEGER.fullmatch, keys))):
        raise InputError(
            f"The target {shown(column.name)} looks continuous: it has {len(keys):,} different numbers. Logistic "
            "regression predicts classes, so choose another column or cut this one into bands. If the numbers "
            f"are classes, add {_as_classes(column)}."
        )
    if len(keys) > MAX_CLASSES:
        raise InputError(
            f"The target {shown(column.name)} has {len(keys):,} different values; the limit is {MAX_CLASSES:,} "
            "classes. Is it the right column?"
        )


def _check_one_spelling(column: Column, keys: list[str]) -> None:
    """Files from two systems may write one yes-or-no outcome in two ways, which would pass for more classes."""
    truths = {word: truth for spelling in FLAG_SPELLINGS for truth, word in enumerate(spelling)}
    whole = next((spelling for spelling in FLAG_SPELLINGS if set(spelling) < set(keys)), None)
    if whole and all(key in truths for key in keys):
        rules = option("label_map", {key: whole[truths[key]] for key in keys if key not in whole})
        raise InputError(
            f"The target {shown(column.name)} holds {listed(keys)}, which look like two classes spelled in several "
            f"ways. If so, add {rules}. If they are all classes, add {_as_classes(column)}."
        )


def _typed(names: list[str], are_booleans: bool) -> list[Any]:
    """Whole numbers become integers, so that a CSV and a DataFrame of the same data give the same classes."""
    if are_booleans and set(names) == {"true", "false"}:
        return [name == "true" for name in names]
    return [int(level_key(name)) for name in names] if all(map(_INTEGER.fullmatch, names)) else names
