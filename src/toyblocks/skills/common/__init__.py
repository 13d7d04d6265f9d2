"""What several skills are built from: grasps, landings, carrying and sliding a block, and checking the result."""
