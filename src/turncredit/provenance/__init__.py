"""Keyed artifacts, and the record of what made each one."""
