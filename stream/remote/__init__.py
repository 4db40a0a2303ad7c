"""Workers on other hosts, and Dask clusters."""
