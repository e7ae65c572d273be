"""Tests of the lab itself. Those in unit/ need no root."""
