from itertools import combinations

import numpy as np
import pytest

from logitkit.tables.training.splitting.agreement import Agreement


def test_the_chances_of_disagreeing_are_those_of_the_pairs():
    codes = np.repeat(np.arange(20), 4)
    y = np.random.default_rng(0).integers(3, size=80)
    pairs = list(combinations(range(80), 2))
    agreement = Agreement.of(np.append(codes, 20), np.append(y, 0))  # a lone row counts for nothing
    assert agreement.repeats == 60
    assert agreement.overall == pytest.approx(np.mean([y[a] != y[b] for a, b in pairs]))
    assert agreement.within == pytest.approx(np.mean([y[a] != y[b] for a, b in pairs if codes[a] == codes[b]]))


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_chance_is_not_taken_for_agreement(rate):
    rng = np.random.default_rng(0)
    trials = (Agreement.of(rng.integers(150, size=500), (rng.random(500) < rate).astype(int)) for _ in range(500))
    assert not any(agreement.is_beyond_chance for agreement in trials)
