rule merged:
    """All shards as one LeRobot dataset, without labels."""
    input:
        driver.inputs("merged"),
    output:
        directory(result(layout.MERGED)),
    log:
        result("logs/merged.log"),
    conda:
        environment("merged")
    threads: 1
    resources:
        **driver.placement("merged"),
        mem_mb=driver.growing("merged", 2000),
        runtime=driver.growing("merged", 10, per_episode=0.005),
    params:
        assignment=driver.assignment("merged"),
    message:
        "Merging"
    script:
        "../scripts/merged.py"
