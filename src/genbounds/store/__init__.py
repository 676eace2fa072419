"""Typed HDF5 files, each either whole or absent.

A class for each kind of file knows its names, and what stands for those that older files lack.
"""
