"""What log shippers send: envelopes, the identity of a feed, and the order of its lines."""
