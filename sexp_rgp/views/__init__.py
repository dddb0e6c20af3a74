"""Everything that a person sees: maps, traces, tables, progress and plots."""
