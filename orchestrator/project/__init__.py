"""Files written for the user: a first matrix, and the folder for a bug report."""
