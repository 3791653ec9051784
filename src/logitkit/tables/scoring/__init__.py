"""A fitted model applied to rows: predictions, reasons, drift and figures."""
