"""When campaigns go out by themselves."""
