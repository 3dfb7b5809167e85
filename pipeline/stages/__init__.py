"""Route, parse and roll up, as plain objects that know nothing of Kafka."""
