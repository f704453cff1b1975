"""The verbs. Every way in changes campaigns and runs through these."""
