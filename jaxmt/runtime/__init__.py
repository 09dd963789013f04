"""Devices, precision and compiling."""
