"""HorizonNet."""
