"""A/B tests: their figures, and the choice of a winner."""
