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
        "Reading {wildcards.problem}, shard {wildcards.shard}, from its dataset"
    shell:
        RUN_STAGE
