"""Path search, scoring and tuning."""
