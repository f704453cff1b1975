"""What `telecast setup` writes and runs on a server."""
