"""Numbers, dates and times as people write them, and which of these a column holds."""
