"""One folder for each feature. The core imports none, and reaches them through `registry`."""
