"""What is done between runs: people's decisions, alerts, checks and pruning."""
