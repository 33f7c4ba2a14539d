"""How the daemon holds up; bench/endure runs it."""
