"""The study folder, the GPU, the cluster, the runner, the IO manager, and Dagster's instance."""
