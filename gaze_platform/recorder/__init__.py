"""The Kivy app that subjects sit in front of, and its trackers."""
