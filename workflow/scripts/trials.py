from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.trials, snakemake.log[0])
