"""What the rules in workflow/ call: their params, their jobs, and what a run tells the user."""
