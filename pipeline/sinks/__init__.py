"""Avro records and Prometheus metrics."""
