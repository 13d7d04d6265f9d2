from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.comparison, snakemake.log[0])
