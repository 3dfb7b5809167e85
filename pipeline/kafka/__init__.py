"""What is done with confluent-kafka: topics, group progress, and reading the sinks."""
