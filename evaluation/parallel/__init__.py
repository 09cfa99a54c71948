"""Running tasks on workers: other processes on this machine, or those of a Dask cluster."""
