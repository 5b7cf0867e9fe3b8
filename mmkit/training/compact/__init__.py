"""The steps of the compact recipe: lines -> topics and candidates -> a choice among them."""
