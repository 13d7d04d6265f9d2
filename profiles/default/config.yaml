# Snakemake applies this profile by itself. The receipts in each results folder decide what is finished, so its own
# guesses are switched off: from parameters and code, from markers of interrupted jobs, and its lock, which outlives
# kill -9. Each results folder has a lock that doesn't.
rerun-triggers: mtime
ignore-incomplete: true
nolock: true
# Jobs are alike, so solving for the best mix of them only takes time.
scheduler: greedy
