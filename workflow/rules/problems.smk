rule problems:
    """Every problem that the experiment's tasks expand to."""
    output:
        result("receipts/jobs/problems.{fingerprint}.json"),
    log:
        result("logs/problems.{fingerprint}.log"),
    localrule: True
    conda:
        environment
    threads: 1
    resources:
        mem_mb=growing(500),
        runtime=growing(5),
    params:
        writes=files("problems"),
        problems=setting("problems"),  # from `tasks`
    message:
        "Writing the problems"
    shell:
        RUN_STAGE
