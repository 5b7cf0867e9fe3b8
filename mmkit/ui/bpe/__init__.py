"""The parts of the "How BPE works" page."""
