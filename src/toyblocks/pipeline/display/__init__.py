"""What a run shows in place of Snakemake's log: progress, what was made, or why it stopped."""
