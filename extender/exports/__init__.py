"""The model into outside formats, one file a format."""
