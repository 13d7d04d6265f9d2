rule rollouts:
    """Verified and failed episodes for one shard of `problem`, and of the due problems after it in its batch."""
    input:
        driver.inputs("rollouts"),
    output:
        verified=result(layout.ROLLOUTS),
        failed=result(layout.FAILURES),
    log:
        result("logs/rollouts/{problem}/{shard}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        "simulate"
    conda:
        environment("rollouts")
    threads: 1
    resources:
        **driver.placement("rollouts"),
        mem_mb=driver.growing("rollouts", 1500, per_episode=8),
        runtime=driver.growing("rollouts", 10, per_episode=0.5),
    params:
        assignment=driver.assignment("rollouts"),
    message:
        "Simulating {wildcards.problem}, shard {wildcards.shard}"
    script:
        "../scripts/rollouts.py"
