"""The parts of the Languages page."""
