"""Reads what has run: tables of jobs, finished Jobs as kubectl exports them, and the controller's usage records.

A table's `columns` are found by their names, `cells` reads the values of one column, and `tables` makes jobs of them.
"""
