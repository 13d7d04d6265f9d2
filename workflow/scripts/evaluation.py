from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.evaluation, snakemake.log[0])
