"""Control groups: what those who were held out did, beside what the others did."""
