"""Results in words and as self-contained HTML pages. Nothing is estimated here."""
