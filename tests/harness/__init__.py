"""Real servers and processes on loopback, for the tests, the drills and the benchmarks."""
