"""Runs one job of any stage: job.py RECEIPT LOG SEARCH_PATH, with the rule's params on stdin, one to a line."""

import os
import sys

receipt, log, search_path = sys.argv[1:]
# A conda environment has the libraries, but ToyBlocks and its plug-ins are where Snakemake found them.
sys.path += [folder for folder in search_path.split(os.pathsep) if folder not in sys.path]

from toyblocks.pipeline.jobs.forking import hand_over  # noqa: E402
from toyblocks.pipeline.layout import stage_of_receipt  # noqa: E402

hand_over(stage_of_receipt(receipt), [receipt, log])  # to server.py, if the run has started it for this stage

from toyblocks.pipeline.jobs.runner import main  # noqa: E402

main(receipt, log, sys.stdin)
