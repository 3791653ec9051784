"""Ways to solve the Newton loop's local model."""
