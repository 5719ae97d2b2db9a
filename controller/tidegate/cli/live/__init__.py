"""What the commands that ask a live cluster share."""
