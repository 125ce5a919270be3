"""The schema of config/, one module a section so that a key covers only what a job reads."""
