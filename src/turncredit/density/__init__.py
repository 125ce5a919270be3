"""Verifier information density, V_d = k / C."""
