from toyblocks.pipeline import study_stages

snakemake.params.assignment.run(study_stages.study, snakemake.log[0])
