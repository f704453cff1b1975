"""Writing, keeping and restoring backups."""
