"""The lab's steps, its report, export and check, and the decision."""
