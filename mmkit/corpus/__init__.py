"""From files to records of text."""
