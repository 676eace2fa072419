"""The checked parts of a config. Each gives the library's own typed object."""
