"""Forms with source positions, the reader, the printer and located errors."""
