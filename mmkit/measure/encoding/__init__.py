"""Encodes whole corpora quickly and in flat memory, for measuring, comparing and writing shards."""
