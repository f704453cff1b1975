"""Staff and programs: who may do what, approvals, and the record of what they did."""
