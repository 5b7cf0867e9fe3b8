"""Compares up to 20 tokenizers on the user's own text: tokens, losses, context length and cost."""
