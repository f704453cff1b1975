"""What happened to a run, and to the audience."""
