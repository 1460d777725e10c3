"""What is remembered across iterations: the ledger, streaks, actions and exclusion."""
