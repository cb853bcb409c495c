"""The four views of each window, the weeks, and what is learned of the traffic."""
