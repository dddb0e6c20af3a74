"""The searches, and what they share: genetic operators, racing, validation and the front."""
