"""Measures, boundaries, distances, neighbours and forces on simplicial meshes."""
