rule annotated:
    """The finished dataset, which takes the place of the last one in a single step."""
    input:
        problems=made("problems"),
        merged=made("merged"),
    output:
        result("receipts/jobs/annotated.{fingerprint}.json"),
    log:
        result("logs/annotated.{fingerprint}.log"),
    group:
        "finish"
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(10, per_episode=0.02),
    params:
        writes=files("dataset"),
        name=setting("name"),
        config=setting("config"),  # all of it, which the dataset records
        copied=setting("copied"),  # the problems whose episodes are from another dataset
    message:
        "Annotating"
    shell:
        RUN_STAGE


rule summary:
    """How the experiment went."""
    input:
        rollouts=made("rollouts/{problem}/{shard}.npz", "rollouts/{problem}/{shard}.failed.npz"),
        dataset=made("dataset"),
    output:
        result("receipts/jobs/summary.{fingerprint}.json"),
    log:
        result("logs/summary.{fingerprint}.log"),
    group:
        "finish"
    conda:
        environment
    threads: 1
    resources:
        **placement(),
        mem_mb=growing(2000),
        runtime=growing(10, per_episode=0.001),
    params:
        writes=files("summary.json", "report.html"),
        name=setting("name"),
        takes=setting("takes"),
    message:
        "Summarizing"
    shell:
        RUN_STAGE
