"""The fast BPE trainer. `training/reference.py` is the same algorithm in plain Python."""
