"""From a corpus to its distinct words and how often each occurs."""
