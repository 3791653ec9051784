"""Whether levels that differ only in letter case are different levels, or one level typed in several ways."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa

from logitkit.arrays import Ints
from logitkit.tables.columns.fields import BLANK, FLAG_SPELLINGS, Levels, level_key, read_levels

# Words mean the same in any case. Codes, such as mW and MW or the keys C and c, may not.
_LONGEST_CODE = 4
_FLAG_WORDS = {word for spelling in FLAG_SPELLINGS for word in spelling}
_GENOTYPE = re.compile(r"(?:([a-z])[/| ]?\1 ?)+")  # pairs of alleles, in lower case
# A spelling is in regular use, and no stray, if it has this many rows and this share of its word's.
_FEWEST_ROWS = 5
_LEAST_SHARE = 0.05
_SIGNIFICANCE = 1e-4


def case_matters(text: pa.StringArray, outcome: Ints | None = None) -> bool:
    """Whether to keep this column's spellings apart.

    They are kept apart if they are genotypes. So are short codes that are each in regular use, if their capitals are
    deliberate (mW), if the column would otherwise be constant, or if their rows plainly differ in `outcome`, which
    is a code for each row's class. That one yes-or-no choice at a strict level is too little to flatter a model.

    Examples
    --------
    >>> case_matters(pa.array(["AA", "Aa", "aa"] * 5)), case_matters(pa.array(["Yes", "yes", "NO", "No"] * 5))
    (True, False)
    """
    exact = read_levels(text, keeps_case=True)
    spellings = _spellings_by_word(exact)
    counts = exact.counts()
    if all(map(_GENOTYPE.fullmatch, spellings)):
        for positions in spellings.values():
            has_heterozygote = any(not exact.keys[at].isupper() and not exact.keys[at].islower() for at in positions)
            if has_heterozygote and len(positions) > 1:
                return True
    rivals = _rival_spellings(spellings, counts)
    if not rivals:
        return False
    if len(spellings) == 1 or any(_is_deliberate(exact.keys[at]) for positions in rivals for at in positions):
        return True
    return outcome is not None and _outcomes_differ(exact.codes, rivals, outcome)


def rival_spellings(text: pa.StringArray) -> list[str]:
    """The short codes that differ only in case and are each in regular use."""
    exact = read_levels(text, keeps_case=True)
    return [
        exact.keys[at] for positions in _rival_spellings(_spellings_by_word(exact), exact.counts()) for at in positions
    ]


def _spellings_by_word(exact: Levels) -> dict[str, list[int]]:
    spellings = defaultdict(list)
    for position, key in enumerate(exact.keys):
        if key != BLANK:
            spellings[level_key(key)].append(position)
    return spellings


def _rival_spellings(spellings: dict[str, list[int]], counts: Ints) -> list[list[int]]:
    """For each code that has several spellings in regular use, their positions."""
    rivals = []
    are_flags = _FLAG_WORDS.issuperset(spellings)
    for word, positions in spellings.items():
        if len(positions) > 1 and len(word) <= _LONGEST_CODE and not are_flags:
            enough = max(_FEWEST_ROWS, _LEAST_SHARE * counts[positions].sum())
            regular = [position for position in positions if counts[position] >= enough]
            if len(regular) > 1:
                rivals.append(regular)
    return rivals


def _is_deliberate(spelling: str) -> bool:
    """Neither lower case, capitals, a capital first nor what Caps Lock makes of a word with one."""
    is_caps_lock = len(spelling) > 3 and spelling == spelling.capitalize().swapcase()
    return (
        spelling not in (spelling.lower(), spelling.upper(), spelling.capitalize(), spelling.title())
        and not is_caps_lock
    )


def _outcomes_differ(codes: Ints, rivals: list[list[int]], outcome: Ints) -> bool:
    """Pearson's chi-squared test of spelling against class, summed over the words."""
    from scipy import sparse
    from scipy.special import chdtrc

    rows_by_spelling_and_class = sparse.coo_array((np.ones(len(codes)), (codes, outcome))).tocsr()
    statistic = 0.0
    degrees = 0
    for positions in rivals:
        observed = rows_by_spelling_and_class[positions].toarray()
        observed = observed[:, observed.any(axis=0)]
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
        statistic += ((observed - expected) ** 2 / expected).sum()
        degrees += (observed.shape[0] - 1) * (observed.shape[1] - 1)
    return bool(degrees and chdtrc(degrees, statistic) < _SIGNIFICANCE)
