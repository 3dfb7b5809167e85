"""GC logs on disk, read by the same core as the stream."""
