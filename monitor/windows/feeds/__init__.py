"""The gaps in each label feed, and whose labels they could hide."""
