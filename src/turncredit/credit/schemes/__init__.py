"""The built-in credit schemes. Each module has a function `credit(group, **options)`.

A scheme is loaded by its name, so that editing it runs only the arms that use it again. In the
formulas, R is an episode's reward, A is R normalised within its task's group, n is the number of
turns, a_t is the advantage of turn t, and ΔS_t is what turn t added to the verifier's score S.
"""
