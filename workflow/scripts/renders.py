from functools import partial

from toyblocks.pipeline import stages

assignment = snakemake.params.assignment
assignment.run(partial(stages.renders, borrow=assignment.cores and assignment.cores.borrow), snakemake.log[0])
