"""What all datasets share: picture and label files, `Record`, the cache, augmentation and the synthetic homes."""
