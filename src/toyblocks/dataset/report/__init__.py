"""An experiment's summary and report."""
