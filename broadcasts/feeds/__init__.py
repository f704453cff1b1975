"""RSS and Atom feeds: fetching them, telling which items are new, and choosing what to send."""
