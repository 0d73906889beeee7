"""LayoutNet v2: maps of edges and corners."""
