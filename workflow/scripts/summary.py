from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.summary, snakemake.log[0])
