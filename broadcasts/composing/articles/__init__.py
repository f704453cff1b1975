"""Articles: messages with headings, lists, tables and files in their text."""
