"""Adapters that turn each way of logging a conversation into OpenAI's chat messages."""
