"""The HTML shell that every report is written into."""
