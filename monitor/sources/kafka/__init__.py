"""Reading scores and labels from Kafka."""
