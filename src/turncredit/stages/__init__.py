"""The functions that the workflow's rules run, one for each kind of artifact.

An artifact is a folder of files that is stored under a key: a hash of its settings, its inputs
and its code. A stage is called as `stage(settings, context, out)`. It reads the folders in
`context.inputs`, and writes the artifact's files into the empty folder `out`.
"""
