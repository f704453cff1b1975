"""The pages, routes and clean-up of lists. `broadcasts.lists` holds what sending needs."""
