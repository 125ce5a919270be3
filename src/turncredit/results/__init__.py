"""Turn scores into the tables and figures in results/. `targets` has a module for each set."""
