"""The table of measures that the Train, Vocabulary and Compare pages share."""
