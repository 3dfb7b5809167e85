"""GC observability for JVM fleets. The command line, topics and metrics are the interface."""
