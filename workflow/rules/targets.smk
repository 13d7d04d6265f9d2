# Every file and folder that can be asked for, or be the input of a rule of your own. These rules run nothing, so
# Snakemake deletes nothing for them: each waits for the job that writes its files.


rule out_of_date:
    """Always due. Snakemake leaves a file that exists alone though an input is missing, but not if one is remade."""
    input:
        NOW,
    output:
        OUT_OF_DATE,


rule dataset:
    input:
        written_by_its_job("dataset", beside=summary_if_cheap),
    output:
        directory(result("dataset")),


rule summary_files:
    input:
        written_by_its_job("summary.json"),
    output:
        report(result("summary.json"), category="Summary"),
        report(result("report.html"), category="Summary"),


rule problems_folder:
    input:
        written_by_its_job("problems"),
    output:
        directory(result("problems")),


rule plans_file:
    input:
        written_by_its_job("plans/{problem}/{shard}.json"),
    output:
        result("plans/{problem}/{shard}.json"),


rule rollouts_files:
    input:
        written_by_its_job("rollouts/{problem}/{shard}.npz"),
    output:
        result("rollouts/{problem}/{shard}.npz"),
        result("rollouts/{problem}/{shard}.failed.npz"),


rule renders_folder:
    input:
        written_by_its_job("renders/{render_pass}/{copy_index}/{problem}/{shard}"),
    output:
        directory(result("renders/{render_pass}/{copy_index}/{problem}/{shard}")),


rule merged_folder:
    input:
        written_by_its_job("merged"),
    output:
        directory(result("merged")),


rule trials_folder:
    input:
        written_by_its_job("trials/{policy}/{suite}/{shard}"),
    output:
        directory(result("trials/{policy}/{suite}/{shard}")),


rule evaluation_folder:
    input:
        written_by_its_job("evaluation/{policy}"),
    output:
        directory(result("evaluation/{policy}")),


rule comparison_file:
    input:
        written_by_its_job("evaluation/report.html"),
    output:
        result("evaluation/report.html"),


rule policy_folder:
    input:
        written_by_its_job("policies/{policy}"),
    output:
        directory(result("policies/{policy}")),


rule policy_test_folder:
    input:
        written_by_its_job("tests/{policy}/{test}"),
    output:
        directory(result("tests/{policy}/{test}")),


rule study_comparison_folder:
    input:
        written_by_its_job("comparisons/{comparison}"),
    output:
        directory(result("comparisons/{comparison}")),


rule study_files:
    input:
        written_by_its_job("table.md"),
    output:
        result("table.md"),
        result("table.csv"),
        result("demonstrations.svg"),
        result("skills.svg"),


# A study's folder holds all its outputs, so it can't be one itself. `results/<study>` is a rule's name instead.
for study_name in yaml_files(STUDIES):
    for ending in ("", "/"):

        rule:
            name:
                f"results/{study_name}{ending}"
            input:
                up_to_date("table.md", experiment=study_name),
