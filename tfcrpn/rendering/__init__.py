"""Pictures made from results: overlays, crops, redaction and the stage view."""
