"""The lab's steps, with their report, export, handout and grading."""
