"""HTTP: routes parse a request, call one use case, and shape the reply."""
