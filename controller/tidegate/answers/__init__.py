"""Users' questions, answered as data by the controller's own core. Pure: no I/O and no clock."""
