"""Reads what has run: tables of jobs, finished Jobs as kubectl exports them, and the controller's usage records.

`titles` says which field a column's title stands for, and `rows` which rows are jobs. `columns` puts the two together,
`cells` reads the values of one column, with the help of `dates`, and `tables` makes jobs of them.
"""
