"""The MiniMind language model. Only the modules that build or train a network import torch."""
