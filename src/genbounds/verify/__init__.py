"""An audit of certificates, in NumPy and SciPy, with an auditor for each family.

It shares no formula and no sampler with the code that it checks.
"""
