"""A Bot API server for the demo, for tests and for rehearsing. docs/simulator.md has its API."""
