"""The API of visibility.tidegate.dev: its `questions`, and the models of their answers.

The fields of those models are what `-o json` prints, so they are never renamed. A command that asks the controller
needs nothing of the core but these, and so starts quickly.
"""
