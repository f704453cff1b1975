"""The product's real processes against the simulator. docs/performance.md has the figures."""
