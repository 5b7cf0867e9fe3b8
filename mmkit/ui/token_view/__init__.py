"""The text box and the rows of tokens that several pages draw."""
