rule merged:
    """All shards as one LeRobot dataset, without labels."""
    input:
        problems=made("problems"),
        rollouts=made("rollouts/{problem}/{shard}.npz", "rollouts/{problem}/{shard}.failed.npz"),
        renders=made("renders/{render_pass}/{copy_index}/{problem}/{shard}"),
    output:
        result("receipts/jobs/merged.{fingerprint}.json"),
    log:
        result("logs/merged.{fingerprint}.log"),
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(10, per_episode=0.005),
    params:
        writes=files("merged"),
        takes=setting("takes"),  # each pass and copy
        dataset=setting("dataset"),  # the keys that merging uses
        size=setting("size"),
        seed=setting("seed"),
        hopeless_problems=setting("hopeless_problems"),
    message:
        "Merging"
    shell:
        RUN_STAGE
