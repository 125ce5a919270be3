"""A replication of "Coverage, Not Targeting" (arXiv 2609.02417)."""
