"""One module for each group of questions that a report answers."""
