"""Pre-register predictions before their data exist, and check later that they are unchanged.

A claim is one prediction. A plan is all the claims of one scale (a preset such as `laptop`), with
their seeds and settings.
"""
