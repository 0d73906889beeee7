"""HoHoNet."""
