"""The calendar's pages. `ScheduleAdmin` routes to them."""
