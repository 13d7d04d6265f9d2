rule trials:
    """A batch of shards of one suite, played by one policy."""
    input:
        problems=made("problems"),
        policy_and_pictures=user_files,
    output:
        result("receipts/jobs/trials/{policy}/{suite}/{shard}.{fingerprint}.json"),
    log:
        result("logs/trials/{policy}/{suite}/{shard}.{fingerprint}.log"),
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(4000),
        runtime=growing(10, per_episode=5),
    params:
        writes=files("trials/{policy}/{suite}/{shard}"),
        policy=setting("policy"),
        spec=setting("spec"),  # what the policy is
        suite=setting("suite"),
        problem_names=setting("problem_names"),
        physics=setting("physics"),
        render=setting("render"),
        dataset=setting("dataset"),
        run=setting("run"),  # the keys of `evaluation` that decide an episode
        pace=setting("pace"),  # and those that never change it
    message:
        "Evaluating {wildcards.policy} on {wildcards.suite}: shard {wildcards.shard} and its batch"
    shell:
        RUN_STAGE


rule evaluation:
    """One policy's metrics, videos, report and failures."""
    input:
        problems=made("problems"),
        trials=made("trials/{policy}/{suite}/{shard}"),
    output:
        result("receipts/jobs/evaluation/{policy}.{fingerprint}.json"),
    log:
        result("logs/evaluation/{policy}.{fingerprint}.log"),
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(30, per_episode=0.005),
    params:
        writes=files("evaluation/{policy}"),
        policy=setting("policy"),
        spec=setting("spec"),
        problem_names=setting("problem_names"),
        physics=setting("physics"),
        render=setting("render"),
        dataset=setting("dataset"),
        rig=setting("rig"),  # for the experiment that recovers from the failures
        run=setting("run"),
    message:
        "Measuring {wildcards.policy}"
    shell:
        RUN_STAGE


rule comparison:
    """All the experiment's policies on one page."""
    input:
        results=made("evaluation/{policy}"),
    output:
        result("receipts/jobs/comparison.{fingerprint}.json"),
    log:
        result("logs/comparison.{fingerprint}.log"),
    localrule: True
    conda:
        environment
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        writes=files("evaluation/report.html"),
        policies=setting("policies"),
    message:
        "Comparing the policies"
    shell:
        RUN_STAGE
