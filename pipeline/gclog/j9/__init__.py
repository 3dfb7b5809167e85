"""The XML of IBM J9 and OpenJ9."""
