"""Only the loader of logged models. Each of them names it, so it stays here."""
