"""Tools that build and maintain this repository."""
