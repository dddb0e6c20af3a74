"""Genomes, compiled rollouts and workers. The only importer of numba."""
