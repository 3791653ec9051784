"""From a formula and a table to an outcome and a design matrix."""
