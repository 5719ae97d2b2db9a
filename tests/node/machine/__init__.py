"""Brings up the node that the tests beside this package run on."""
