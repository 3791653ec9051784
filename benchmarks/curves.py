"""Draw the README's picture of the curves.

    python benchmarks/curves.py --data FOLDER [--out docs/images/curves.png]

FOLDER holds adult.data: the Adult census table of Barry Becker and Ronny Kohavi, from the UCI Machine Learning
Repository.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from logitkit import plot, train
from logitkit.report.effects import describe

COLUMNS = [
    "age",
    "employer",
    "census weight",
    "education",
    "years of education",
    "marital status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital gain",
    "capital loss",
    "hours a week",
    "country",
    "income",
]
DRAWN = ["age", "hours a week", "occupation"]
CREDIT = "Who earns over $50,000? The UCI Adult census table (Becker and Kohavi), 32,561 rows."


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path("docs/images/curves.png"))
    arguments = parser.parse_args()

    people = pd.read_csv(arguments.data / "adult.data", names=COLUMNS, skipinitialspace=True, na_values="?")
    model = train(people, "income", ignore=["census weight"])

    figure = Figure(figsize=(12, 3.9), layout="constrained")
    for column, ax in zip(DRAWN, figure.subplots(1, len(DRAWN)), strict=True):
        plot.effect(model, column, ax=ax)
        print(f"{column}: {describe(model.effect(column)).shape}")
    figure.supxlabel(CREDIT, fontsize="small", color="#56626e")
    figure.savefig(arguments.out, dpi=110)


if __name__ == "__main__":
    main()
