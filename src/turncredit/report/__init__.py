"""Tables, as CSV and in the terminal."""
