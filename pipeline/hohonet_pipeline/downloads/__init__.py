"""Getting the datasets: what each needs, and the clients of their hosts."""
