"""Random shapes, their meshes and their finite element solutions. Imports no torch, so workers start quickly."""
