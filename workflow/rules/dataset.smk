rule annotated:
    """The finished dataset, beside the last one."""
    input:
        driver.inputs("annotated"),
    output:
        directory(result(layout.ANNOTATED)),
    log:
        result("logs/annotated.log"),
    group:
        "finish"
    conda:
        environment("annotated")
    threads: 1
    resources:
        **driver.placement("annotated"),
        mem_mb=driver.growing("annotated", 2000),
        runtime=driver.growing("annotated", 10, per_episode=0.005),
    params:
        assignment=driver.assignment("annotated"),
    message:
        "Annotating"
    script:
        "../scripts/annotated.py"


rule summary:
    """How the experiment went."""
    input:
        driver.inputs("summary"),
    output:
        summary=report(result(layout.SUMMARY), category="Summary"),
        page=report(result(layout.REPORT), category="Summary"),
    log:
        result("logs/summary.log"),
    group:
        "finish"
    conda:
        environment("summary")
    threads: 1
    resources:
        **driver.placement("summary"),
        mem_mb=driver.growing("summary", 2000),
        runtime=driver.growing("summary", 10, per_episode=0.001),
    params:
        assignment=driver.assignment("summary"),
    message:
        "Summarizing"
    script:
        "../scripts/summary.py"


rule dataset:
    """Snakemake deletes a job's output before it runs, so the job that replaces the last dataset only renames."""
    input:
        driver.inputs("dataset"),
    output:
        directory(result(layout.DATASET)),
    log:
        result("logs/dataset.log"),
    localrule: True
    conda:
        environment("dataset")
    threads: 1
    resources:
        mem_mb=driver.growing("dataset", 100),
        runtime=driver.growing("dataset", 5),
    params:
        annotated=result(layout.ANNOTATED),
        annotated_receipt=result(layout.receipt(layout.ANNOTATED)),
        receipt=result(layout.receipt(layout.DATASET)),
    message:
        "Publishing {output}"
    shell:
        "(rm -f {params.receipt:q} && mv {params.annotated:q} {output:q}"
        " && mv {params.annotated_receipt:q} {params.receipt:q}) 2> {log:q}"
