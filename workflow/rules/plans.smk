rule plans:
    """Start scenes and plans for one shard of `problem`, and of the due problems after it in its batch."""
    input:
        driver.inputs("plans"),
    output:
        plans=result(layout.PLANS),
    log:
        result("logs/plans/{problem}/{shard}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        "simulate"
    conda:
        environment("plans")
    threads: 1
    resources:
        **driver.placement("plans"),
        mem_mb=driver.growing("plans", 1500, per_episode=1),
        runtime=driver.growing("plans", 10, per_episode=0.2),
    params:
        assignment=driver.assignment("plans"),
    message:
        "Planning {wildcards.problem}, shard {wildcards.shard}"
    script:
        "../scripts/plans.py"
