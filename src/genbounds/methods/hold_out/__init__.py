"""The hold-out bound: one fixed classifier is scored on examples that it never saw."""
