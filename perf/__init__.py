"""Each hot path beside its strongest peer, on the same work in one run: `make bench`."""
