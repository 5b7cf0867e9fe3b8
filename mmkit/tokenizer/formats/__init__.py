"""The file formats in which a tokenizer is read and written."""
