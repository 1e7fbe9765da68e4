"""Fills between scan lines: geometry proposes each point, and a network moves or refuses it."""
