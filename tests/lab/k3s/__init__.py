"""The k3s flavour: the files that its installer leaves, and a stand-in for the k3s program."""
