"""Answer buttons and polls: what people chose, and what follows from it."""
