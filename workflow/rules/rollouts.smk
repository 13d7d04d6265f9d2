rule rollouts:
    """Verified and failed episodes for a batch of shards, of which the wildcards name the first."""
    input:
        problems=made("problems"),
        plans=made("plans/{problem}/{shard}.json"),
    output:
        result("receipts/jobs/rollouts/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/rollouts/{problem}/{shard}.{fingerprint}.log"),
    priority: 1  # so that a run ends with renders, which can share its last work among the cores
    group:
        simulate_together
    conda:
        environment
    threads: one_or_with_gpu(1)
    resources:
        **placement(),
        mem_mb=for_each_process(1500, per_episode=4),
        runtime=growing(10, per_episode=0.5),
    params:
        writes=files("rollouts/{problem}/{shard}.npz", "rollouts/{problem}/{shard}.failed.npz"),
        seed=setting("seed"),
        physics=setting("physics"),
        backend=setting("backend"),
        execution=setting("execution"),
    message:
        "Simulating: {wildcards.problem}, shard {wildcards.shard}, and its batch"
    shell:
        RUN_STAGE


rule stored_rollouts:
    """The same for the problems of a `{dataset: ...}` task, taken from that dataset with no simulation."""
    input:
        problems=made("problems"),
        dataset=user_files,
    output:
        result("receipts/jobs/stored_rollouts/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/stored_rollouts/{problem}/{shard}.{fingerprint}.log"),
    priority: 1
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(10, per_episode=0.01),
    params:
        writes=files("rollouts/{problem}/{shard}.npz", "rollouts/{problem}/{shard}.failed.npz"),
        dataset=setting("dataset"),
        stored_names=setting("stored_names"),
    message:
        "Reading a dataset: {wildcards.problem}, shard {wildcards.shard}, and its batch"
    shell:
        RUN_STAGE
