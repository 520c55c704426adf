"""The use cases: what the service does, apart from HTTP and from SQL."""
