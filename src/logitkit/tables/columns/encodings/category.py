"""A category, or a date's month, weekday or hour: an indicator for each level."""

from collections.abc import Container, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from logitkit.arrays import Floats, Ints, commonest
from logitkit.evaluation.effects import EffectAxis, EffectLevels, MainEffect
from logitkit.export.formula import LevelSlots, Lookup
from logitkit.export.ranges import MOST_RANGES, level_groups
from logitkit.tables.columns.bins import BLANK_NAME, Distribution, LevelBins, Ranges
from logitkit.tables.columns.drivers import MOST_EFFECTS, Driver, DriverEffect, strongest, total_size
from logitkit.tables.columns.encodings.base import FieldEncoding, Slots, check_terms, lookup_of, with_band
from logitkit.tables.columns.fields import BLANK, CALENDAR, FLAG_SPELLINGS, FieldName, Fields, Levels
from logitkit.tables.columns.schema import Share
from logitkit.tables.columns.watches import LevelWatch, Watch

MAX_LEVELS = 20_000
POOLED = "(rare values)"
OTHERS = "(others)"
_ROWS_PER_SEASON = 40
_FLAG_LEVELS = 3  # with the blank
_WATCHED_LEVELS = 20  # each has a bin of its own when a later file is compared
_WATCHED_SHARE = 0.01  # the least for a bin of its own, among more levels than that
_OTHERS_IN_A_BIN = 0.1  # of the rows
_LONG_LIST = 10  # levels in one range of a scorecard


class CategoryEncoding(FieldEncoding):
    """An indicator for each of `levels`, then one for all the `rare` ones. A level that is in neither gets none.

    With `pools_new`, as on one side of a pair, that last indicator is for every key that is not among `levels`.
    """

    suits: ClassVar[frozenset[tuple[str, str]]] = frozenset(
        {("categorical", "value"), ("date", "month"), ("date", "weekday"), ("date", "hour")}
    )
    binned_as: ClassVar[str] = "levels"
    may_be_dense: ClassVar[bool] = True
    has_levels: ClassVar[bool] = True

    kind: Literal["category"] = "category"
    levels: list[str]
    names: list[str]
    rare: list[str]
    shares: list[Share]
    pools_new: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_terms(self.levels + self.rare)
        if len(self.names) != len(self.levels) or len(self.shares) != self.width:
            raise ValueError("levels, names and shares differ in length")
        return self

    @classmethod
    def learn(cls, name: FieldName, levels: Levels, least_rows: int | None = None) -> Self | None:
        """The linear model's encoding, in which the levels of fewer than `least_rows` rows are pooled."""
        counts = levels.counts()
        # Most dates have no season, so a small table is not burdened with dozens of indicators for one.
        if name.part != "value":
            seasons = [count for key, count in zip(levels.keys, counts, strict=True) if key and count]
            if len(seasons) < 2 or sum(seasons) < _ROWS_PER_SEASON * len(seasons):
                return None
        common = commonest(counts, least=least_rows or rows_for_own_level(len(levels.codes)), most=MAX_LEVELS)
        encoding = cls.with_levels(name, levels, common)
        return encoding if encoding.width > 1 else None

    @classmethod
    def unpooled(cls, name: FieldName, levels: Levels) -> Self:
        """An indicator for every level that these rows have, in the order of `levels.keys`."""
        return cls.with_levels(name, levels, np.flatnonzero(levels.counts()))

    @classmethod
    def with_levels(cls, name: FieldName, levels: Levels, own: Ints) -> Self:
        """An indicator for each of the keys at the positions `own`, and one for any others that these rows have."""
        counts = levels.counts()
        is_rare = counts > 0
        is_rare[own] = False
        rare = np.flatnonzero(is_rare)
        sizes = np.append(counts[own], counts[rare].sum()) if rare.size else counts[own]
        return cls(
            **name._asdict(),
            levels=[levels.keys[position] for position in own],
            names=[levels.names[position] for position in own],
            rare=[levels.keys[position] for position in rare],
            shares=(sizes / len(levels.codes)).tolist(),
        )

    @classmethod
    def with_others(cls, name: FieldName, levels: Levels, own: Ints) -> Self:
        """An indicator for each of the keys at the positions `own`, and always one more, for any other or new key."""
        listed = cls.with_levels(name, levels, own)
        shares = listed.shares if listed.rare else [*listed.shares, 0.0]
        may_be_flag = len(listed.levels) + len(listed.rare) <= _FLAG_LEVELS  # which takes all its keys to tell
        return listed.model_copy(update={"pools_new": True, "shares": shares, "rare": listed.rare * may_be_flag})

    @property
    def width(self) -> int:
        return len(self.levels) + (self.pools_new or bool(self.rare))

    @property
    def feature_of_new(self) -> int | None:
        return len(self.levels) if self.pools_new else None

    @cached_property
    def feature_of_key(self) -> dict[str, int]:
        """Every key that has an indicator. A flag, such as no and yes, also has the other spellings of a flag."""
        features = dict.fromkeys(self.rare, len(self.levels)) | {key: at for at, key in enumerate(self.levels)}
        for spelling in FLAG_SPELLINGS:
            if len(features) <= _FLAG_LEVELS and set(features) - {BLANK} == set(spelling):
                alike = {word: spelling[truth] for other in FLAG_SPELLINGS for truth, word in enumerate(other)}
                return features | {word: features[own] for word, own in alike.items()}
        return features

    def slot_names(self) -> list[str]:
        return [*(name or BLANK_NAME for name in self.names), OTHERS if self.pools_new else POOLED][: self.width]

    def feature_names(self) -> list[str]:
        return [f"{self.title} = {name}" for name in self.slot_names()]

    def features_of_keys(self, levels: Levels) -> Ints:
        """The indicator of each distinct key, or -1 where it is new."""
        return np.array([self.feature_of_key.get(key, -1) for key in levels.keys], dtype=np.int32)

    def slots(self, levels: Any) -> Slots:
        features = self.features_of_keys(levels)[levels.codes]
        if self.pools_new:
            features[features < 0] = self.feature_of_new
        return Slots(features[:, None], np.ones((len(features), 1)))

    def encode(self, values: Any) -> Any:
        return self.slots(values).matrix(self.width)

    def average_effect(self, coef: Floats) -> Floats:
        """Every training row has exactly one indicator, so moving the average changes none of their scores.

        A new level has no indicator, and so gets the average effect.
        """
        return np.asarray(coef @ np.array(self.shares))

    def drivers(self, coef: Floats) -> list[Driver]:
        shares = np.array(self.shares)
        names = self.slot_names()
        if self.part != "value":  # a blank date is shown once, with the trend
            shares = shares * [name != BLANK_NAME for name in names]
        usual = int(shares[: max(len(self.levels), 1)].argmax())
        differences = coef - coef[:, [usual]]
        effects = [
            DriverEffect(f"{names[position]}, against {names[usual]}", differences[:, position])
            for position in strongest(differences, shares, MOST_EFFECTS if self.part == "value" else 1)
        ]
        return [Driver(self.column, total_size(coef * np.sqrt(shares)), effects)]

    def effect(self, coef: Floats, errors: Floats | None, classes: Sequence[Any]) -> MainEffect:
        levels = EffectLevels(self.slot_names(), *with_band(coef, errors), np.array(self.shares))
        return MainEffect(self.title, classes, levels=levels)

    def drawn_axis(self, most: int) -> tuple[EffectAxis, Ints]:
        """The side of a picture, with at most the `most` commonest levels, and their features."""
        shares = np.array(self.shares)
        features = commonest(shares, least=0, most=most)
        names = self.slot_names()
        return EffectAxis(self.title, None, [names[feature] for feature in features], shares[features]), features

    def exported_axis(self) -> LevelSlots:
        slots = self.feature_of_key
        if self.part != "value":
            keys = {name: str(position) for position, name in enumerate(CALENDAR[self.part])}
            slots = {keys.get(name, name): slot for name, slot in slots.items()}
        return LevelSlots(self.source, slots, self.width, self.feature_of_new, self.names)

    def exported(self, coef: Floats) -> Lookup:
        return lookup_of(self.exported_axis(), coef)

    def ranges(self, fields: Fields, coef: Floats, weights: Floats) -> list[Ranges]:
        return [self.side_ranges(fields, coef, weights, MOST_RANGES)]

    def side_ranges(self, fields: Fields, coef: Floats, weights: Floats, most: int) -> Ranges:
        groups = level_groups(coef.T, np.array(self.shares), most)
        if self.pools_new:
            groups = [group for group in groups if self.feature_of_new not in group]
        else:
            # A long list of levels that hardly matter is better left to the range for any other level.
            mildest = min(groups, key=lambda group: float(np.linalg.norm(coef[:, group].mean(axis=1))))
            if len(mildest) > _LONG_LIST:
                groups.remove(mildest)
        keys = self._keys_by_feature()
        names = [*self.slot_names()[: len(self.levels)], *(key or BLANK_NAME for key in self.rare)]
        names = [f'"{name}"' if "," in name else name for name in names]
        names[len(self.levels) :] = [", ".join(names[len(self.levels) :])]
        return LevelBins(
            column=self.column,
            part=self.part,
            groups=[[key for feature in group for key in keys[feature]] for group in groups],
            names=[", ".join(names[feature] for feature in group) for group in groups],
        )

    def distribution(self, values: Any, weights: Floats | None) -> Distribution | None:
        return Distribution.of(self._drift_bins(), values, weights) if self.part == "value" else None

    def implied_distribution(self) -> Distribution | None:
        keys = self.levels + self.rare
        return self.distribution(Levels(np.arange(len(keys)), keys, keys), self._share_of_each_key())

    def watch(self, known: Distribution | None = None) -> Watch:
        return LevelWatch(self.column, self.features_of_keys) if self.part == "value" else Watch()

    def known_keys(self) -> Container[str]:
        return self.feature_of_key

    def _keys_by_feature(self) -> list[list[str]]:
        keys: list[list[str]] = [[] for _ in range(self.width)]
        for key, feature in self.feature_of_key.items():
            keys[feature].append(key)
        return keys

    def _share_of_each_key(self) -> Floats:
        """For `levels` and then `rare`, whose one share is spread evenly."""
        rare = [self.shares[-1] / len(self.rare)] * len(self.rare) if self.rare else []
        return np.array(self.shares[: len(self.levels)] + rare)

    def _drift_bins(self) -> LevelBins:
        keys = self.levels + self.rare
        shares = self._share_of_each_key()
        least = 0 if len(keys) <= _WATCHED_LEVELS else _WATCHED_SHARE
        own = commonest(shares[: len(self.levels)], least, most=_WATCHED_LEVELS).tolist()
        others = sorted(set(range(len(keys))) - set(own), key=keys.__getitem__)
        bin_of_other = (np.cumsum(shares[others]) - shares[others]) // _OTHERS_IN_A_BIN
        spellings = self._keys_by_feature()
        return LevelBins(
            column=self.column,
            groups=[spellings[feature] for feature in own],
            names=[self.names[feature] or BLANK_NAME for feature in own],
            cuts=[keys[others[position + 1]] for position in np.flatnonzero(np.diff(bin_of_other))],
        )


def rows_for_own_level(n_rows: int) -> int:
    """In the linear model, a level in fewer rows than this is pooled with the other rare ones."""
    return min(5, max(2, n_rows // 100))
