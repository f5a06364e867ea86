"""Turns run folders and JUnit files from anywhere into the columns of one run."""
