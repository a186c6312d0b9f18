"""A language of whole lists (filter, sort, take and so on), its enumeration, and its translation into a `Program`."""
