#: The lock that has torch.
TRAINING_ENVIRONMENT = "../../envs/cuda.lock.yaml"


rule policy:
    """One reference policy of a study. A job that is cut short goes on from its last checkpoint."""
    input:
        dataset=training_data,
    output:
        result("receipts/jobs/policy/{policy}.{fingerprint}.json"),
    log:
        result("logs/policy/{policy}.{fingerprint}.log"),
    conda:
        TRAINING_ENVIRONMENT
    threads: lambda wildcards: 1 + session.job(wildcards).settings["workers"]
    resources:
        **placement(),
        mem_mb=for_training(lambda job: 8000 + 1000 * job["workers"]),
        runtime=for_training(lambda job: 30 + (job["training"]["minutes"] or job["training"]["steps"] / 300)),
    params:
        writes=files("policies/{policy}"),
        policy=setting("policy"),
        data=setting("data"),
        training=setting("training"),
        device=setting("device"),
        workers=setting("workers"),
        version=setting("version"),  # names the checkpoint that it may go on from
    message:
        "Training {wildcards.policy}"
    shell:
        RUN_STAGE


rule policy_test:
    """One policy on one test's new scenes, under the oracle high level."""
    input:
        policy=made("policies/{policy}"),
    output:
        result("receipts/jobs/policy_test/{policy}/{test}.{fingerprint}.json"),
    log:
        result("logs/policy_test/{policy}/{test}.{fingerprint}.log"),
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(6000),
        runtime=growing(180),
    params:
        writes=files("tests/{policy}/{test}"),
        policy=setting("policy"),
        test=setting("test"),
        scenes=setting("scenes"),  # the test's problems, and the experiment's physics and cameras
        run=setting("run"),
    message:
        "Testing {wildcards.policy} on {wildcards.test}"
    shell:
        RUN_STAGE


rule study_comparison:
    """Some of a study's policies on some of its tests, as a table and a plot."""
    input:
        tests=made("tests/{policy}/{test}"),
    output:
        result("receipts/jobs/study_comparison/{comparison}.{fingerprint}.json"),
    log:
        result("logs/study_comparison/{comparison}.{fingerprint}.log"),
    localrule: True
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        writes=files("comparisons/{comparison}"),
        comparison=setting("comparison"),
        compared=setting("compared"),  # its title, and its policies and tests by label
    message:
        "Comparing {wildcards.comparison}"
    shell:
        RUN_STAGE


rule study:
    """A study's tables and figures."""
    input:
        policies=made("policies/{policy}"),
        tests=made("tests/{policy}/{test}"),
        comparisons=made("comparisons/{comparison}"),
    output:
        result("receipts/jobs/study.{fingerprint}.json"),
    log:
        result("logs/study.{fingerprint}.log"),
    localrule: True
    conda:
        TRAINING_ENVIRONMENT
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        writes=files("table.md", "table.csv", "demonstrations.svg", "skills.svg"),
        tests=setting("tests"),  # each policy with its own
        compared=setting("compared"),  # the policies that are in a comparison
        comparisons=setting("comparisons"),
    message:
        "Tabulating the study"
    shell:
        RUN_STAGE
