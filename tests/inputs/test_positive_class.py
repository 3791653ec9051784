import pytest

from logitkit import InputError
from logitkit.inputs.positive_class import choose_positive


@pytest.mark.parametrize(
    ("baseline", "event"),
    [
        (0, 1), (0.0, 1.0), (-1, 1), (False, True), (0, 4), ("N", "Y"), ("f", "t"), ("No", "Yes"), ("neg", "pos"),
        ("control", "case"), ("benign", "Malignant"), ("stay", "churn"), ("not fraud", "fraud"), ("alive", "dead"),
        ("Non-smoker", "smoker"), ("healthy", "not healthy"), ("tested_negative", "tested_positive"),
        ("2 - No", "1 - Yes"), ("class 0", "class 1"), ("none", "some"), ("Nein", "Ja"),
        ("False.", "True."), (b"no", b"yes"), ("'0'", "'1'"),
    ],
)  # fmt: skip
def test_words_settle_it_whatever_the_order_and_the_counts(baseline, event):
    for classes in ([baseline, event], [event, baseline]):
        for counts in ([10, 90], [90, 10]):
            chosen = choose_positive(classes, counts, option_name="event")
            assert classes[chosen.position] == event
            assert chosen.is_settled
            assert not chosen.is_disputed


@pytest.mark.parametrize("classes", [(1, 2), (2, 4), (-1, 0), ("F", "M"), ("N", "S"), ("bad", "good"), ("true", "yes")])
def test_otherwise_the_rarer_wins_and_is_disputed_where_r_would_take_the_other(classes):
    first, second, tie = (choose_positive(classes, counts, option_name="event") for counts in ([1, 9], [9, 1], [5, 5]))
    assert (first.position, first.is_settled, first.is_disputed) == (0, False, True)
    assert (second.position, second.is_settled, second.is_disputed) == (1, False, False)
    assert (tie.position, tie.is_disputed) == (1, False)


@pytest.mark.parametrize(
    ("classes", "asked"), [([0.0, 1.0], "0"), ([False, True], "false"), ([False, True], 0), (["cc", "CC"], "cc")]
)
def test_the_user_s_choice_wins(classes, asked):
    assert choose_positive(classes, [90, 10], asked, option_name="event").position == 0


def test_a_choice_that_is_no_class_is_refused():
    with pytest.raises(InputError, match="event= is 'maybe', but the classes are 'no' and 'yes'"):
        choose_positive(["no", "yes"], [1, 1], "maybe", option_name="event")
