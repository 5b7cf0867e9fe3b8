"""Keep, extend or retrain: the options, the rule that chooses among them, and its figures."""
