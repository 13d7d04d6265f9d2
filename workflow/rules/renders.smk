rule renders:
    """One shard filmed in one copy of one pass."""
    input:
        driver.inputs("renders"),
    output:
        directory(result(layout.RENDERS)),
    log:
        result("logs/renders/{render_pass}/{copy_index}/{problem}/{shard}.log"),
    group:
        group_without_gpu("renders", "render")
    conda:
        environment("renders")
    threads: threads_with_gpu("renders", 3)
    resources:
        **driver.placement("renders"),
        mem_mb=driver.growing("renders", 2000),
        runtime=driver.growing("renders", 10, per_episode=1.5),
    params:
        assignment=driver.assignment("renders"),
    message:
        "Rendering {wildcards.problem}, shard {wildcards.shard}, pass {wildcards.render_pass}, copy {wildcards.copy_index}"
    script:
        "../scripts/renders.py"
