"""The back end for `torch.compile`: a table from ATen's operators to traced arrays, and where to apply it."""
