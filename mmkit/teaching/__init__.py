"""The lesson: why Korean costs more, as one HTML file. A package named `lesson` would hide that function."""
