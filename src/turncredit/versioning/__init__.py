"""Snapshots of data/ in DVC, the reference run, and the removal of artifacts."""
