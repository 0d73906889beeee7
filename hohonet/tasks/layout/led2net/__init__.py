"""LED²-Net: a boundary, learnt through the distance to the walls."""
