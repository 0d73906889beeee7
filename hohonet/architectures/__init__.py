"""The methods. Each is one file or one folder, with its network and whatever else is its own."""
