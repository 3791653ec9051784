"""A formula as one SELECT, in the dialect of a database."""
