"""The episode rewards that training can use, loaded by name. Each module has `reward(episode)`."""
