"""One reader for each kind of column. Each looks at its whole column before it reads a cell."""
