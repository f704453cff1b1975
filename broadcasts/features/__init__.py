"""One folder for each feature. The core imports none of them."""
