"""Outside formats into the model, one file a format."""
