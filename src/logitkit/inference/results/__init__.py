"""What a fit can tell: tables, tests, effects and predictions."""
