"""The batched run, verify, retry and re-plan loop, and what it records."""
