"""From a dataset's files to batches: readers, the cache, augmentation and the synthetic homes."""
