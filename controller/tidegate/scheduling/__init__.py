"""Who runs, and with how many pods. Pure: no I/O and no clock."""
