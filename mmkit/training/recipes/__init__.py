"""The table of recipes, and one module a recipe, each with a function `train(request)`."""
