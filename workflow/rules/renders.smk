rule renders:
    """A batch of shards filmed in one copy of one pass. While a GPU draws, each camera is encoded on a thread."""
    input:
        rollouts=made("rollouts/{problem}/{shard}.npz"),
        hdris_and_pictures=user_files,
    output:
        result("receipts/jobs/renders/{render_pass}/{copy_index}/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/renders/{render_pass}/{copy_index}/{problem}/{shard}.{fingerprint}.log"),
    conda:
        environment
    threads: one_or_with_gpu(3)
    resources:
        **placement(),
        mem_mb=for_each_process(lambda job: 1.5 * job.megabytes),
        runtime=growing(10, per_episode=0.5),
    params:
        writes=files("renders/{render_pass}/{copy_index}/{problem}/{shard}"),
        film=setting("film"),  # `render`, with this pass alone
        copy_index=setting("copy_index"),
        seed=setting("seed"),
        device=setting("device"),
    message:
        "Rendering {wildcards.render_pass}/{wildcards.copy_index}: {wildcards.problem}, shard {wildcards.shard}, and its batch"
    shell:
        RUN_STAGE
