rule plans:
    """Start scenes and plans for one shard of `problem`, and of the due problems after it in its batch."""
    input:
        problems=made("problems"),
    output:
        result("receipts/jobs/plans/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/plans/{problem}/{shard}.{fingerprint}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        "simulate"
    conda:
        environment
    threads: one_or_with_gpu(1)
    resources:
        **placement(),
        mem_mb=growing(1500, per_episode=1),
        runtime=growing(10, per_episode=0.2),
    params:
        writes=files("plans/{problem}/{shard}.json"),
        seed=setting("seed"),
        physics=setting("physics"),
        backend=setting("backend"),
    message:
        "Planning {wildcards.problem}, shard {wildcards.shard}"
    shell:
        RUN_STAGE
