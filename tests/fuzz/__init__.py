"""Generated texts for the markup and Liquid code. `make fuzz` runs them for ten minutes."""
