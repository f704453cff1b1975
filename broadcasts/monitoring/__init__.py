"""Whether the install is well: checks, alerts and metrics."""
