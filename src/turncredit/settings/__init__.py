"""The schema of config/, and the code that reads and checks it. `study.load_study` is the entry.

Each section has a module of its own, so that an edit to one outdates only the cached outputs whose
code imports it.
"""
