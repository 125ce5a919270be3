"""The files that `turncredit init` writes in a new project, and `turncredit upgrade` renews."""
