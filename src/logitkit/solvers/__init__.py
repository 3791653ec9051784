"""One proximal Newton loop, and the steps that solve its local model."""
