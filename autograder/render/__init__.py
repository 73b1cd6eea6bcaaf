"""A grade record, shown to a person or handed to a service."""
