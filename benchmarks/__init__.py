"""The product and hand-made pipelines, side by side. docs/performance.md gives the method."""
