"""The demo's sample data."""
