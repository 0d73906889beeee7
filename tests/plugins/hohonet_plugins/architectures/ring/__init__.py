"""A method of one folder: a layout network with its own outputs, loss and decoding."""
