"""The rewards that an arm can train on, loaded by name. Each module has `reward(episode)`."""
