"""Lists: reads a spreadsheet of recipients, matches its rows, and accounts for each."""
