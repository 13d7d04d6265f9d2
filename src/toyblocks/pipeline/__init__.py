"""The logic behind the Snakemake rules: what an experiment is made of, what is due, and how a job runs."""
