"""Gradient descent as the textbooks have it, by batches of rows."""
