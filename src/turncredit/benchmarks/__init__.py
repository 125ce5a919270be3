"""The tasks, tools and verifiers that episodes are played on, with a folder for each benchmark."""
