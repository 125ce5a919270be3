"""One module for each set of files that can be built in results/. Each defines a `TARGET`."""
