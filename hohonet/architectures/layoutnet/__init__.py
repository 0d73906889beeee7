"""LayoutNet."""
