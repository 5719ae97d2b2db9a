"""Shows the figures of a simulation: `text` in a terminal, and `page` as one HTML file."""
