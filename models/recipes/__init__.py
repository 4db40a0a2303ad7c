"""The named recipes, as the TOML files that a user would write."""
