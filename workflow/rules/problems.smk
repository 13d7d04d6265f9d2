rule problems:
    """Every problem that the experiment's tasks expand to."""
    input:
        driver.inputs("problems"),
    output:
        directory(result(layout.PROBLEMS)),
    log:
        result("logs/problems.log"),
    localrule: True
    conda:
        environment("problems")
    threads: 1
    resources:
        mem_mb=driver.growing("problems", 500),
        runtime=driver.growing("problems", 5),
    params:
        assignment=driver.assignment("problems"),
    message:
        "Writing the problems"
    script:
        "../scripts/problems.py"
