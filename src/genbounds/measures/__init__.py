"""What is measured on a trained network: margins, norms and their bounds, flatness and S′."""
