"""The sink topics: their keys, their Avro schemas and their framing."""
