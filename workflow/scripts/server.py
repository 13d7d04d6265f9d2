"""Forks a worker for each job that job.py hands over: server.py SEARCH_PATH SOCKET_DESCRIPTOR..."""

import os
import sys

search_path, *descriptors = sys.argv[1:]
sys.path += [folder for folder in search_path.split(os.pathsep) if folder not in sys.path]

from toyblocks.pipeline.jobs.forking import end_worker, serve  # noqa: E402
from toyblocks.pipeline.jobs.preloading import preload  # noqa: E402

forked = serve(descriptors, preload)

from toyblocks.pipeline.jobs.runner import main  # noqa: E402

receipt, log = forked.arguments
main(receipt, log, sys.stdin, forked.printed)
end_worker()
