"""Hooks: a campaign's secret address, at which another program starts a run."""
