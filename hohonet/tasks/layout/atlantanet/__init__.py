"""AtlantaNet: masks in a ceiling view and a floor view."""
