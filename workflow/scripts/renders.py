from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.renders, snakemake.log[0])
