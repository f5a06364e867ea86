"""Running commands and moving files in a cell. Shell text lives here and in images/."""
