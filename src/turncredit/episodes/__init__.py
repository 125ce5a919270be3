"""The immutable record of one episode, and its storage."""
