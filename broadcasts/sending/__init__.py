"""The engine: it plans a run's deliveries, then claims, sends and records each of them."""
