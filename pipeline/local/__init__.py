"""One machine's parts: a Kafka broker, a file shipper and sample JVMs."""
