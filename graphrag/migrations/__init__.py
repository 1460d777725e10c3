"""All that knows the formats of earlier releases: a module for each stored thing."""
