"""The log, its queries, and the evidence kept of events."""
