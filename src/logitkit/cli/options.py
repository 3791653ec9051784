"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model that `fit --out` saved.")]
Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="A table, such as CSV, Parquet or xlsx; or several, a folder or a pattern."),
]
AllowBlanks = Annotated[
    bool, typer.Option("--allow-blanks", help="Go on even if a column is blank far more often than in training.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Report = Annotated[Path | None, typer.Option(metavar="REPORT.html", help="Write a report, as one page.")]
LabelRules = Annotated[
    list[str] | None, typer.Option("--map", metavar="OLD=NEW", help="Read the label OLD as NEW. Repeatable.")
]
Cost = Annotated[
    str | None, typer.Option(metavar="miss=N,false-alarm=N", help="What each kind of mistake costs, in any one unit.")
]

# One entry for each field of ReadOptions, which cannot be imported here without loading Arrow.
_READING = {
    "format": Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="csv (any delimited text), parquet, xlsx, json, feather, arff, libsvm, stata, spss or sas.",
        ),
    ],
    "delimiter": Annotated[str | None, typer.Option(metavar="MARK", help="One character, or tab or space.")],
    "header": Annotated[
        bool | None, typer.Option("--header/--no-header", help="Whether the first row names the columns.")
    ],
    "skip": Annotated[int | None, typer.Option(metavar="N", help="The number of lines above the table.")],
    "encoding": Annotated[str | None, typer.Option(metavar="NAME", help="The text's encoding, such as cp1252.")],
    "decimal": Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark: '.' or ','.")],
    "date_order": Annotated[str | None, typer.Option(metavar="ORDER", help="dmy, mdy or ymd.")],
    "sheet": Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")],
    "missing": Annotated[
        list[str] | None, typer.Option(metavar="CELL", help="It stands for no value, as -999 may. Repeatable.")
    ],
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `reading` parameter with the options that say how to read a file."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        from logitkit.tables.reading import ReadOptions

        reading = ReadOptions(**{name: arguments.pop(name, None) for name in _READING})
        command(**arguments, reading=reading)

    parameters = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING.items()
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
