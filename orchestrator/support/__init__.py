"""Plumbing that knows nothing of CUDA: files, text, threads and errors."""
