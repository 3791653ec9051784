import pytest

from logitkit.errors import command_line, is_command_line, option


@pytest.mark.parametrize(
    ("arguments", "python", "command"),
    [
        (["allow_blanks"], "allow_blanks=", "--allow-blanks"),
        (["cov", "HC3"], "cov='HC3'", "--cov HC3"),
        (["C", 1], "C=1", "--C 1"),
        (["header", False], "ReadOptions(header=False)", "--no-header"),
        (["date_order"], "ReadOptions(date_order=...)", "--date-order"),
        (["ignore", ["a b", "--c"]], "ignore=['a b', '--c']", "--ignore 'a b' --ignore --c"),
        (["label_map", {"$(y)": "1", "?": None}], "label_map={'$(y)': '1', '?': None}", "--map '$(y)=1' --map '?='"),
    ],
)
def test_an_option_is_named_as_its_reader_would_type_it(arguments, python, command):
    assert option(*arguments) == python
    with command_line():
        assert option(*arguments) == command


def test_python_s_wording_returns_after_a_command_fails():
    with pytest.raises(SystemExit), command_line():
        raise SystemExit(1)
    assert not is_command_line()
