"""The parts of the Compare page, and the table of measures that Train and Vocabulary show too."""
