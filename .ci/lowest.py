"""Print a pip constraint for the lowest version of every dependency that users install."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = [project["optional-dependencies"][name] for name in ("dask", "onnx", "sql", "word")]
for requirements in (project["dependencies"], *extras):
    for requirement in requirements:
        name, versions = requirement.split(">=")
        print(f"{name.partition('[')[0]}=={versions.partition(',')[0]}")
