"""What a message may hold, and how it is filled in for one recipient."""
