"""The parts of `mm check`: finding submissions, the right values, and the rule of each step."""
