"""One room, and the pose between two cameras, from a pair of panoramas and a rough pose."""
