from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.rollouts, snakemake.log[0])
