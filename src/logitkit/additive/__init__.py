"""The additive model: a curve for each number, a shrunken effect for each level, and a few pairs."""
