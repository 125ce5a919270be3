"""The `turncredit` command."""
