"""What `tidegate simulate` reads, prints and draws."""
