rule renders:
    """One shard filmed in one copy of one pass. While a GPU draws, each camera is encoded on a thread of its own."""
    input:
        rollouts=made("rollouts/{problem}/{shard}.npz"),
        hdris_and_pictures=user_files,
    output:
        result("receipts/jobs/renders/{render_pass}/{copy_index}/{problem}/{shard}.{fingerprint}.json"),
    log:
        result("logs/renders/{render_pass}/{copy_index}/{problem}/{shard}.{fingerprint}.log"),
    group:
        group_without_gpu("render")
    conda:
        environment
    threads: one_or_with_gpu(3)
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(10, per_episode=1.5),
    params:
        writes=files("renders/{render_pass}/{copy_index}/{problem}/{shard}"),
        film=setting("film"),  # `render`, with this pass alone
        copy_index=setting("copy_index"),
        seed=setting("seed"),
        device=setting("device"),
    message:
        "Rendering {wildcards.problem}, shard {wildcards.shard}, pass {wildcards.render_pass}, copy {wildcards.copy_index}"
    shell:
        RUN_STAGE
