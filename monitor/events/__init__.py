"""Raw batches to typed columns and rejects, by one set of rules for every source."""
