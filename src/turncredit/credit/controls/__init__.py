"""Experimental controls, such as a shuffle, which alter a credit scheme's turn advantages.

Each module is loaded by its name, and has a function `control(turn_advantages, episode)`.
"""
