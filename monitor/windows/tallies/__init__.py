"""The running tallies that the views are made from."""
