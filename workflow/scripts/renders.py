from functools import partial

from toyblocks.pipeline import stages

snakemake.params.assignment.run(partial(stages.renders, threads=snakemake.threads), snakemake.log[0])
