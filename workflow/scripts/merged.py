from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.merged, snakemake.log[0])
