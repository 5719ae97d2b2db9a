"""Functions and classes of release 0.1.0 that have no direct equivalent today, written in terms of today's code.

There is one module here for each package that needs one. Only the rows of `_renamed.py` lead to them.
"""
