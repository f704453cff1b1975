"""The pages by which staff log in, and look after their own second factor."""
