"""Gives a log's events their JVM run, their time, and what they add to the statistics."""
