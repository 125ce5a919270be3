"""The files that `turncredit init` lays out in a study, and that `turncredit upgrade` renews."""
