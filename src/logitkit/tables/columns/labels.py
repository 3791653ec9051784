"""The target column: its classes, which of them is positive, and each row's."""

import difflib
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.errors import InputError
from logitkit.inputs.positive_class import choose_positive
from logitkit.tables.columns.fields import BLANK, FLAG_SPELLINGS, Levels, level_key, positions_in, read_levels
from logitkit.tables.columns.schema import Label
from logitkit.tables.reading import Column, shown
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
        rule = shlex.quote(f"{hidden[0]}=NAME")
        return [f"The label {listed(hidden)} was read as blank. If it is a class, name it with --map {rule}."]
    return []


def idle_rule_notes(column: Column, label_map: LabelMap | None) -> list[str]:
    """Name the rules that match no label, as a misspelled one does."""
    if not label_map:
        return []
    keys = spelled_levels(column).keys
    idle = [key for key in _rules(label_map, keys) if key and key not in keys]
    return [f"--map changed nothing for {listed(idle)}: {column.table.source} has no such label."] if idle else []


def spelled_levels(column: Column) -> Levels:
    """As `read_levels`, but a marker such as NA is a level of its own."""
    return read_levels(tidy(column.original(), (BLANK,)))


def find_classes(column: Column, labels: Levels, positive: Any, trusted: bool) -> tuple[list[Label], str]:
    """The classes, with the positive one of two last, and why it is positive. `trusted` allows any numbers."""
    counts = labels.counts()
    found = [index for index, key in enumerate(labels.keys) if key != BLANK]
    keys, name = [labels.keys[index] for index in found], shown(column.name)
    if len(found) < 2:
        held = f"only {shown(labels.names[found[0]])}" if found else "nothing"
        advice = " If its blanks are the other class, name it with --map =NAME." * (len(labels.keys) > 1)
        raise InputError(f"The target {name} holds {held}. A model needs rows of at least two classes.{advice}")
    _check_discrete(column, keys, trusted)
    if not trusted:
        _check_one_spelling(column, keys)
    if counts[found].min() < 2:
        lone = found[counts[found].argmin()]
        raise column.error(
            int(np.argmax(labels.codes == lone)),
            "is the only row of its class, so it cannot be both learned and tested. If it is a slip, correct it or use "
            "--map OLD=NEW; with nothing after the = its row is left out.",
        )

    typed = _typed([labels.names[index] for index in found], pa.types.is_boolean(column.values.type))
    order = sorted(range(len(keys)), key=lambda index: typed[index] if isinstance(typed[index], int) else keys[index])
    classes, keys = [typed[index] for index in order], [keys[index] for index in order]
    if len(classes) > 2:
        if positive is not None:
            raise InputError(f"--positive needs two classes, and {name} has {len(classes)}. --map OLD=NEW merges some.")
        return classes, ""
    if positive is not None:
        positive = dict(zip(keys, classes, strict=True)).get(level_key(str(positive)), positive)
    chosen = choose_positive(classes, counts[found][order].tolist(), positive, option_name="positive")
    return [classes[1 - chosen.position], classes[chosen.position]], chosen.reason


def class_codes(column: Column, labels: Levels, classes: Sequence[Label]) -> Ints:
    """Each row's position among the classes, or -1 where it has no label. An unknown label is refused."""
    keys = [level_key(str(label)) for label in classes]
    positions = positions_in(keys, labels.keys)
    unknown = [index for index, key in enumerate(labels.keys) if positions[index] < 0 and key != BLANK]
    if unknown:
        nearest = (difflib.get_close_matches(labels.keys[index][:100], keys, n=1) for index in unknown[:5])
        rules = [
            "--map " + shlex.quote(f"{labels.names[index][:60]}={classes[keys.index(near[0])] if near else 'CLASS'}")
            for index, near in zip(unknown, nearest, strict=False)
        ]
        first = column.table.place(int(np.argmax(np.isin(labels.codes, unknown))))
        raise InputError(
            f"Column {shown(column.name)} has labels that the model does not know, first on {first}: "
            f"{listed([labels.names[index] for index in unknown])}. Its classes are {listed(classes)}. "
            f"If they are other spellings, add {' '.join(rules)} (in Python, label_map=)."
        )
    return positions[labels.codes]


def listed(items: Sequence[Any], most: int = 5) -> str:
    """The first few of some names or labels, quoted.

    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    return ", ".join(map(shown, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def _rules(label_map: LabelMap, keys: list[str]) -> dict[str, str]:
    if isinstance(label_map, Mapping):
        return {level_key(str(old)): BLANK if new is None else str(new) for old, new in label_map.items()}
    rules = {}
    for rule in label_map:
        if "=" not in rule:
            raise InputError(f"--map takes OLD=NEW, such as 'Y=Yes', not {shown(rule)}.")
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
            f"are classes, add --role {shown(column.name + '=categorical')}."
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
        rules = " ".join(f"--map {key}={whole[truths[key]]}" for key in keys if key not in whole)
        raise InputError(
            f"The target {shown(column.name)} holds {listed(keys)}, which look like two classes spelled in several "
            f"ways. If so, add {rules}. If they are all classes, add --role {shown(column.name + '=categorical')}."
        )


def _typed(names: list[str], are_booleans: bool) -> list[Any]:
    """Whole numbers become integers, so that a CSV and a DataFrame of the same data give the same classes."""
    if are_booleans and set(names) == {"true", "false"}:
        return [name == "true" for name in names]
    return [int(level_key(name)) for name in names] if all(map(_INTEGER.fullmatch, names)) else names
