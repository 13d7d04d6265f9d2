rule rollouts:
    """Verified and failed episodes for one shard of `problem`, and of the due problems after it in its batch."""
    input:
        problems=made("problems"),
        plans=made("plans/{problem}/{shard}.json"),
    output:
        result("receipts/jobs/rollouts/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/rollouts/{problem}/{shard}.{fingerprint}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        "simulate"
    conda:
        environment
    threads: one_or_with_gpu(1)
    resources:
        **placement(),
        mem_mb=growing(1500, per_episode=8),
        runtime=growing(10, per_episode=0.5),
    params:
        writes=files("rollouts/{problem}/{shard}.npz", "rollouts/{problem}/{shard}.failed.npz"),
        seed=setting("seed"),
        physics=setting("physics"),
        backend=setting("backend"),
        execution=setting("execution"),
    message:
        "Simulating {wildcards.problem}, shard {wildcards.shard}"
    shell:
        RUN_STAGE
