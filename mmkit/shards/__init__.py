"""Writes a corpus as flat files of token ids that a training loop reads; see docs/shards.md."""
