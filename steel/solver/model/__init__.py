"""Laying a Newton model out: its checks, topology, capacity and workspace."""
