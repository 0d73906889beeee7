"""`hohonet bench`: our speed against a plain baseline, and against the HoHoNet authors' through a yardstick."""
