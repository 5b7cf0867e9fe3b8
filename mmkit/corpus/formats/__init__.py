"""One reader a file format. Each turns a member into runs of records."""
