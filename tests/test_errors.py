import ast
import re
from pathlib import Path

import pytest

import logitkit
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


def flags_in(source):
    """The strings that name a flag whoever reads them: all but docstrings and `worded(command=...)`."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = [node.value for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)]
    for_commands = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "command"]
    exempt = {id(part) for node in docstrings + for_commands for part in ast.walk(node)}
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and id(node) not in exempt]
    return [text for text in strings if isinstance(text, str) and re.search(r"(?<![\w-])(?<!var\()--[a-zA-Z]", text)]


def test_no_message_to_a_python_caller_names_a_flag():
    assert flags_in('raise InputError(f"{name} needs --group.")') == [" needs --group."]
    package = Path(logitkit.__file__).parent
    paths = [path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in ("cli", "errors.py")]
    found = {str(path.relative_to(package)): flags_in(path.read_text(encoding="utf-8")) for path in paths}
    assert len(found) > 100
    assert {name: flags for name, flags in found.items() if flags} == {}
