"""The built-in credit schemes, which give an advantage to each turn of a GRPO group's episodes.

Each module has a function `credit(group, **options)`. It is loaded by its name, so that an edit
reruns only the training that uses it. In the formulas, R is an episode's reward, A is R normalised
within its task's group, n is the number of turns, a_t is the advantage of turn t, and ΔS_t is what
turn t added to the verifier's score S.
"""
