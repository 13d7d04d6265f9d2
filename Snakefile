# goal -> problems -> plans -> rollouts -> renders -> merged -> annotated -> dataset
#
#   snakemake                            builds results/quickstart/dataset
#   snakemake results/<name>/dataset     builds config/experiments/<name>.yaml
#   snakemake results/paper              trains and tests the policies of config/studies/paper.yaml
#
# The rules say what each stage makes and what it costs. Which jobs exist, what each reads and which are due is worked
# out in src/toyblocks/pipeline/; see docs/running.md.
from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/problems.smk"
include: "workflow/rules/plans.smk"
include: "workflow/rules/rollouts.smk"
include: "workflow/rules/renders.smk"
include: "workflow/rules/merged.smk"
include: "workflow/rules/dataset.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/studies.smk"


rule all:
    default_target: True
    input:
        [result(name).format(experiment="quickstart") for name in (layout.DATASET, layout.SUMMARY, layout.REPORT)],


onstart:
    driver.start()
    studies.start()


onsuccess:
    driver.finish()
    studies.finish()


onerror:
    driver.finish()
    studies.finish()
