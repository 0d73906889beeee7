"""Real datasets: where each is on this machine, downloading it, and the manifest that stands for it in DVC."""
