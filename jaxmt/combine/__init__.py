"""Combining the finished outputs of several systems (Gao and Duan, section 3)."""
