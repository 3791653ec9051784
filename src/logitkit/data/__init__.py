"""Storage: matrices that offer products, and rows that offer sums over blocks."""
