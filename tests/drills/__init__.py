"""Faults injected in mid-run, with the simulator's record as the judge of the ledger."""
