"""The datasets. Each is one folder, with its reader, its synthetic writer and what is known of it."""
