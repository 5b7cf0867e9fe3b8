"""The server, and who is its owner and who a guest."""
