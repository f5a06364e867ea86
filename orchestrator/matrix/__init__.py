"""From the matrix file to validated settings to cells. `load.load_matrix` lists the steps."""
