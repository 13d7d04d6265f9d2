from toyblocks.pipeline import study_stages

snakemake.params.assignment.run(study_stages.policy_test, snakemake.log[0])
