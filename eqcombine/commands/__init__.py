"""One module for each command, and the options and reports that they share."""
