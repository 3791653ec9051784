import os
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables.applicants import awkward_applicants, random_model
from tables.customers import customers

from logitkit import train
from logitkit.tables.model import DataWarning

PUBLIC_TABLES = {
    "telco": ("Telco-Customer-Churn.csv", "Churn", {}),
    "titanic": ("titanic_train.csv", "Survived", {}),
    "adult": ("adult.data", "c15", {"names": [f"c{number}" for number in range(1, 16)]}),
}


@pytest.fixture(autouse=True)
def _strange_rows_are_expected():
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        yield


@pytest.fixture
def with_text():
    return train(customers(100), "Churn", C=1)


@pytest.fixture(scope="session", params=["linear-2", "linear-3", "additive-2", "additive-3"])
def generated(request):
    """A model with every kind of term, and rows with every kind of awkward cell."""
    kind, n_classes = request.param.split("-")
    return random_model(kind, int(n_classes)), awkward_applicants()


@pytest.fixture(scope="session", params=[f"{name}-{kind}" for name in PUBLIC_TABLES for kind in ("linear", "additive")])
def public(request, shared_data):
    """A model of a public table, and some of its rows with blanks, new levels and numbers out of range put in."""
    name, kind = request.param.split("-")
    file, target, reading = PUBLIC_TABLES[name]
    frame = pd.read_csv(shared_data / file, nrows=3000, **reading)
    options = {"C": 1} if kind == "linear" else {"pairs": 3}
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model = train(frame[300:], target, test=frame[:300], ignore=["Name"] if name == "titanic" else [], **options)

    rows = frame[:300].drop(columns=target)
    rng = np.random.default_rng(0)
    for column, role in model.columns.items():
        places = rng.choice(len(rows), 3, replace=False)
        if role == "categorical":
            rows[column] = rows[column].astype(object)
            rows.loc[places, column] = [None, "Never seen", str(rows.loc[places[2], column]).upper()]
        elif role == "numeric" and pd.api.types.is_numeric_dtype(rows[column]):
            rows[column] = rows[column].astype(float)
            rows.loc[places, column] = [np.nan, -10, 3 * rows[column].max()]
    return model, rows


@pytest.fixture(scope="session")
def postgres():
    """A connection to a private server, which lives in a temporary folder and listens only on a socket there."""
    psycopg = pytest.importorskip("psycopg")
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    if not installed:
        pytest.skip("Debian's PostgreSQL server is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [installed[-1], "--pgdata", f"{folder}/data", "--silent", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        control("initdb", "--options", "--username=tester --auth=trust --encoding=UTF8 --locale=C --no-sync")
        settings = f"-c listen_addresses='' -c unix_socket_directories='{folder}' -c fsync=off -c timezone=Asia/Tokyo"
        control("start", "--wait", "--log", f"{folder}/log", "--options", f"{settings} -p 5432")
        try:
            with psycopg.connect(host=folder, port=5432, user="tester", dbname="postgres", autocommit=True) as client:
                yield client
        finally:
            control("stop", "--wait", "--mode", "immediate")
