from toyblocks.pipeline import stages

snakemake.params.assignment.run(stages.plans, snakemake.log[0])
