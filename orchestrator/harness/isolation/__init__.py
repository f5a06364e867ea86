"""Gives each test its true outcome when others crash, hang or poison the CUDA context."""
