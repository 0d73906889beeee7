"""Matterport3D's raw files, which the Matterport3D and MatterportLayout readers share."""
