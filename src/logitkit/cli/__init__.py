"""The `logitkit` command. Each command imports the numerical libraries when it runs, so `--help` is instant."""

from logitkit.cli.app import main

__all__ = ["main"]
