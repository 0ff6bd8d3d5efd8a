"""A RoboCup 2D soccer team in Python."""
