"""One module a recipe; each has a function `train(request)`."""
