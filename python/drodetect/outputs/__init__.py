"""The log, evidence, pages and alerts."""
