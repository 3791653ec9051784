"""Which rows fit and which test, chosen from the evidence of how the rows depend on each other."""
