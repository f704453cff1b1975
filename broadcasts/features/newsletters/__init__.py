"""Schedules that need a new text each time: their slots, issues and reminders."""
