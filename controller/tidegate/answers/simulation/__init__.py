"""Jobs played against queues in virtual time. The controller's scheduler decides; only the pods are modelled here."""
