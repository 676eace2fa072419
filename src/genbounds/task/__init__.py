"""What a certificate is about: the examples, the network and the risk."""
