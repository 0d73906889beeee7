"""DuLa-Net: masks in the panorama and in a ceiling view, and a height."""
