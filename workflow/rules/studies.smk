from toyblocks.pipeline import study_stages
from toyblocks.pipeline.studies import StudyDriver, study_files

studies = StudyDriver(workflow, config, driver)
#: The lock that has torch.
TRAINING_ENVIRONMENT = "../../envs/cuda.lock.yaml"


wildcard_constraints:
    test=r"[\w-]+",


rule policy:
    """One reference policy of a study. A job that is cut short goes on from its last checkpoint."""
    input:
        studies.dataset,
    output:
        directory(result(study_stages.POLICY)),
    log:
        result("logs/policies/{policy}.log"),
    conda:
        TRAINING_ENVIRONMENT
    threads: lambda wildcards: 1 + studies.job("policy", wildcards).settings["workers"]
    resources:
        **studies.placement("policy"),
        mem_mb=studies.training(lambda job: 8000 + 1000 * job["workers"]),
        runtime=studies.training(lambda job: 30 + job["training"]["steps"] / 300),
    params:
        assignment=studies.assignment("policy"),
    message:
        "Training {wildcards.policy}"
    script:
        "../scripts/policy.py"


rule policy_test:
    """One policy on one test's new scenes, under the oracle high level."""
    input:
        studies.inputs("policy_test"),
    output:
        directory(result(study_stages.TEST)),
    log:
        result("logs/tests/{policy}/{test}.log"),
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        **studies.placement("policy_test"),
        mem_mb=studies.growing("policy_test", 6000),
        runtime=studies.growing("policy_test", 180),
    params:
        assignment=studies.assignment("policy_test"),
    message:
        "Testing {wildcards.policy} on {wildcards.test}"
    script:
        "../scripts/policy_test.py"


rule study:
    """A study's tables and figures."""
    input:
        studies.inputs("study"),
    output:
        [result(name) for name in study_stages.OUTPUTS["study"]],
    log:
        result("logs/study.log"),
    localrule: True
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=studies.growing("study", 500),
        runtime=studies.growing("study", 5),
    params:
        assignment=studies.assignment("study"),
    message:
        "Tabulating {wildcards.experiment}"
    script:
        "../scripts/study.py"


# As an output, a study's folder would be deleted before each run. So `results/<study>` is a rule's name instead.
for study_name in study_files():
    for ending in ("", "/"):

        rule:
            name:
                f"results/{study_name}{ending}"
            input:
                result(study_stages.TABLE).format(experiment=study_name),
