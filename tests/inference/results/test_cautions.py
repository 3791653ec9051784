import re

import numpy as np
import pytest

from logitkit import infer


def test_levels_that_differ_only_in_spelling_bring_a_warning(people):
    people["said"] = np.where(people["y"], np.where(people["age"] > 60, "yes ", "Yes"), "No")
    with pytest.warns(UserWarning, match="'said' has the separate levels 'Yes', 'yes '"):
        infer("said ~ x", people)


@pytest.mark.parametrize("term", ["site", "C(one)"])
def test_a_factor_with_one_level_is_named(people, term):
    with pytest.warns(UserWarning, match=re.escape(f"{term!r} has only the level")):
        result = infer(f"y ~ x + {term}", people.assign(site="Leeds", one=1))
    assert result.aliased == [term]
    assert term in result.summary().facts["Aliased, left out"]
