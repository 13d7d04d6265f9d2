from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.problems, snakemake.log[0])
