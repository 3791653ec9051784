"""What a table's columns mean: their roles, the target's labels, and how each becomes features."""
