wildcard_constraints:
    policy=r"[\w-]+",
    suite=r"\w+",


rule trials:
    """One shard of one suite, played by one policy."""
    input:
        driver.inputs("trials"),
    output:
        directory(result(layout.TRIALS)),
    log:
        result("logs/trials/{policy}/{suite}/{shard}.log"),
    conda:
        environment("trials")
    threads: 1
    resources:
        **driver.placement("trials"),
        mem_mb=driver.growing("trials", 4000),
        runtime=driver.growing("trials", 10, per_episode=5),
    params:
        assignment=driver.assignment("trials"),
    message:
        "Evaluating {wildcards.policy} on {wildcards.suite}, shard {wildcards.shard}"
    script:
        "../scripts/trials.py"


rule evaluation:
    """One policy's metrics, videos, report and failures."""
    input:
        driver.inputs("evaluation"),
    output:
        directory(result(layout.EVALUATION)),
    log:
        result("logs/evaluation/{policy}.log"),
    conda:
        environment("evaluation")
    threads: 1
    resources:
        **driver.placement("evaluation"),
        mem_mb=driver.growing("evaluation", 2000),
        runtime=driver.growing("evaluation", 30, per_episode=0.005),
    params:
        assignment=driver.assignment("evaluation"),
    message:
        "Measuring {wildcards.policy}"
    script:
        "../scripts/evaluation.py"


rule comparison:
    """All the experiment's policies on one page."""
    input:
        driver.inputs("comparison"),
    output:
        result(layout.COMPARISON),
    log:
        result("logs/comparison.log"),
    localrule: True
    conda:
        environment("comparison")
    threads: 1
    resources:
        mem_mb=driver.growing("comparison", 500),
        runtime=driver.growing("comparison", 5),
    params:
        assignment=driver.assignment("comparison"),
    message:
        "Comparing the policies"
    script:
        "../scripts/comparison.py"
