from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.annotated, snakemake.log[0])
