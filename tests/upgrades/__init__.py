"""What a release left behind, and the tests that hold later code to it."""
