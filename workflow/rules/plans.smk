rule plans:
    """Start scenes and plans for a batch of shards, of which the wildcards name the first."""
    input:
        problems=made("problems"),
    output:
        result("receipts/jobs/plans/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/plans/{problem}/{shard}.{fingerprint}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        simulate_together
    conda:
        environment
    threads: one_or_with_gpu(1)
    resources:
        **placement(),
        mem_mb=for_each_process(1500, per_episode=1),
        runtime=growing(10, per_episode=0.2),
    params:
        writes=files("plans/{problem}/{shard}.json"),
        seed=setting("seed"),
        physics=setting("physics"),
        backend=setting("backend"),
    message:
        "Planning: {wildcards.problem}, shard {wildcards.shard}, and its batch"
    shell:
        RUN_STAGE
