"""From the matrix file to validated settings to cells."""
