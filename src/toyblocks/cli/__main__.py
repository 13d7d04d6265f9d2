"""`python -m toyblocks.cli` is the `toyblocks` command."""

from toyblocks.cli import main

main()
