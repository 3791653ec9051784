"""A whole small fit in one kernel: `newton` has the loop, and each way to minimise its local model has a module."""
