"""The controls, loaded by name. Each module changes the advantages that a scheme gave."""
