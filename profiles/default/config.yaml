# Snakemake applies this profile by itself. The receipts in each results folder decide what is finished, so its own
# guesses are switched off: from parameters and code, from markers of interrupted jobs, and its lock, which outlives
# kill -9. Each results folder has a lock that doesn't.
__use_yte__: true
__definitions__:
  - import os, sys
rerun-triggers: mtime
ignore-incomplete: true
nolock: true
# Outputs appear whole or not at all, so a failure is no reason to delete one.
keep-incomplete: true
# Jobs are alike, so solving for the best mix of them only takes time.
scheduler: greedy
# All cores by default. This profile outranks --jobs and other profiles, so it yields to them.
? '?if not ("SNAKEMAKE_PROFILE" in os.environ or any(word.startswith(("-j", "--jobs", "--profile")) for word in sys.argv))'
: cores: all
