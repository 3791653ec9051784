"""Files that are written: the model, and scored rows."""
