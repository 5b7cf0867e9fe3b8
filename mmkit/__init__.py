"""Korean Tokenizer Lab."""

__version__ = "0.1.0"
