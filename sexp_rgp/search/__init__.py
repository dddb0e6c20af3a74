"""The searches, and what they share: variation, racing, validation and the Pareto front."""
