"""Arms over seeds: the jobs, their statistics and the run folder."""
