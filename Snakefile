# goal -> problems -> plans -> rollouts -> renders -> merged -> annotated -> dataset
#
#   snakemake                            builds results/quickstart/dataset
#   snakemake results/<name>/dataset     builds config/experiments/<name>.yaml
#   snakemake results/paper              trains and tests the policies of config/studies/paper.yaml
#
# How to read a stage's rule:
#
#   input    The files that it reads. Snakemake waits for the receipts of the jobs that write them.
#   output   Its own receipt. The name holds a fingerprint of the job's settings, inputs and code, so a change is
#            just a missing file.
#   params   `writes` is the files that it makes, and a job that writes any other fails. The rest are its settings.
#
# The files themselves are the outputs of the rules in targets.smk, which run nothing. That is because Snakemake
# deletes a job's outputs before the job starts, which would cost the last good dataset and any file that a user had
# put beside ours, and because one job can write many shards. See docs/running.md.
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
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        up_to_date("dataset", "summary.json", "report.html", experiment="quickstart"),


onstart:
    session.start(SERVER)


onsuccess:
    session.finish(succeeded=True)


onerror:
    session.finish(succeeded=False)
