"""Fusing trained translators (Tan, Yin and Duan 2019): methods, topologies and the warm start."""
